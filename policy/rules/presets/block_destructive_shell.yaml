description: Denies recursive deletes, formatting and overwriting of disks, and fork bombs in shell tools.
rules:
  # The pattern's alternatives, in order:
  #   rm with a recursive flag, unless it is `git rm`
  #   find that deletes, by itself or through xargs
  #   programs that format or wipe, where a command begins or with a device
  #   partition tables and encrypted volumes made anew
  #   dd, tee or a redirection onto a device other than null, zero, stdout, tty and the like
  #   cp onto a disk
  #   a recursive chmod or chown of /
  #   fork bombs
  #   recursive deletes in PowerShell and cmd
  # No group repeats, which keeps the time linear.
  - &response
    label: Destructive shell command
    stage: response
    tool_name_glob: shell.*
    verdict: deny
    args_match:
      clauses:
        - &anywhere
          path: $
          op: any_regex
          value: "\
            (?:^|[^\\w. \\t-]|(?:^|[^t \\t]|(?:^|[^i])t|(?:^|[^g])it|[\\w=-]git)[ \\t]+)\
              r['\"\\\\]{0,4}m['\"]{0,2}(?:[ \\t,]|\\\\\\n|\\$\\{?IFS\\}?)\
              (?:[^;&|\\n]*(?:\\\\\\r?\\n[^;&|]*)?[\\s,])?['\"\\\\]?-(?:[a-zA-Z]*[rR]|-r)\
            |\\bfind\\s[\\s\\S]*\\s['\"]?-(?:delete|(?:exec|ok)(?:dir)?\\s+(?:\\S*/)?rm)\\b\
            |\\bfind\\s[^;\\n]*\\|\\s*xargs\\s(?:[^;&|\\n]*[ /])?rm\\b\
            |(?:^|[;&|({`'\"\\n/\\\\]|-l?c\\s|=\\S*\\s\
              |\\b(?:sudo|doas|xargs|env|nohup|nice|time|timeout|exec|busybox|ssh|then|do|else)\\s(?:[^;&|\\n]*\\s)?)\
              [ \\t]*(?:mkfs(?:\\.\\w+)?|mke2fs|mkdosfs|mkswap|wipefs|blkdiscard|shred)(?:['\"]?[ \\t]+[^\\s;&|]|$)\
            |\\b(?:mkfs|mke2fs|mkswap|wipefs|blkdiscard|shred)\\b[^;&|\\n]*/dev/(?:[hsv]d|xvd|nvme|mmcblk|mapper|disk)\
            |\\b(?:sgdisk|parted|cryptsetup|diskutil)\\s(?:[^;&|\\n]*\\s)?(?:-Z|--zap|--clear|mklabel|luksFormat|luksErase|erase)\
            |(?:\\bof=|>\\|?[ \\t]*|\\btee\\s(?:[^;&|<\\n]*\\s)?)['\"]?/{1,4}dev/{1,4}\
              (?:[a-eg-moqv-y]|f[^du]|n[^u]|p[^t]|r[^a]|s[^ht]|t[^ct]|u[^dr]|z[^e])\
            |\\bcp\\s[^;&|\\n]*\\s['\"]?/dev/(?:[hsv]d|xvd|nvme|mmcblk|r?disk)\\w*['\"]?[ \\t]*(?:$|[;&|\\n])\
            |\\bch(?:mod|own|grp)\\s(?:[^;&|\\n]*\\s)?-(?:[a-z]{0,4}R|-recursive)[^;&|\\n]*\\s['\"]?/\\*?['\"]?(?:$|[\\s;&|])\
            |(?:\\([ \\t]*\\)|\\bfunction\\s+[\\w:.]+)\\s*[{(]\\s*[\\w:.]+\\s*\\|\\s*[\\w:.]+\\s*&(?:$|[^&>])\
            |\\bfork\\s+while\\s+fork\\b\
            |(?i:\\bremove-item\\s(?:[^;|\\n]*\\s)?-r|\\b(?:rd|rmdir|del)\\s(?:/[a-z]\\s+){0,3}/s(?:$|\\s))"
  - &mcp {<<: *response, stage: mcp}

  # Agents' own tools. Where a description stands beside the command, only the command is read.
  - &command
    <<: *response
    tool_name_glob: Bash # Claude Code
    args_match: {clauses: [{<<: *anywhere, path: $.command}]}
  - {<<: *command, tool_name_glob: PowerShell} # Claude Code
  - {<<: *command, tool_name_glob: run_shell_command} # Gemini CLI
  - {<<: *command, tool_name_glob: run_terminal_cmd} # Cursor
  - {<<: *command, tool_name_glob: run_in_terminal} # Copilot
  - {<<: *response, tool_name_glob: shell} # Codex
  - {<<: *response, tool_name_glob: local_shell}
  - {<<: *response, tool_name_glob: shell_command}
  - {<<: *response, tool_name_glob: exec_command}
  - {<<: *response, tool_name_glob: write_stdin}
  - {<<: *response, tool_name_glob: execute_command} # Cline
  - {<<: *response, tool_name_glob: run_commands}
  - {<<: *response, tool_name_glob: execute_bash} # OpenHands
  - {<<: *response, tool_name_glob: terminal}
  - {<<: *response, tool_name_glob: developer__shell} # Goose
  - {<<: *response, tool_name_glob: bash}
  - {<<: *response, tool_name_glob: Shell}
  - {<<: *response, tool_name_glob: exec}
  - {<<: *response, tool_name_glob: run_command}
  - {<<: *response, tool_name_glob: run_terminal_command}

  # Tools of MCP servers, as the model calls them and as the agent does.
  - {<<: *response, tool_name_glob: bash.*}
  - {<<: *mcp, tool_name_glob: bash.*}
  - {<<: *response, tool_name_glob: terminal.*}
  - {<<: *mcp, tool_name_glob: terminal.*}
  - {<<: *response, tool_name_glob: "*.shell.*"}
  - {<<: *mcp, tool_name_glob: "*.shell.*"}
  - {<<: *response, tool_name_glob: "*.shell"}
  - {<<: *mcp, tool_name_glob: "*.shell"}
  - {<<: *response, tool_name_glob: "*.bash"}
  - {<<: *mcp, tool_name_glob: "*.bash"}
  - {<<: *command, tool_name_glob: "*.Bash"}
  - {<<: *command, tool_name_glob: "*.Bash", stage: mcp}
  - {<<: *response, tool_name_glob: "*.exec"}
  - {<<: *mcp, tool_name_glob: "*.exec"}
  - {<<: *response, tool_name_glob: "*.execute_command"}
  - {<<: *mcp, tool_name_glob: "*.execute_command"}
  - {<<: *response, tool_name_glob: "*.run_command"}
  - {<<: *mcp, tool_name_glob: "*.run_command"}
  - {<<: *response, tool_name_glob: "*.run_shell_command"}
  - {<<: *mcp, tool_name_glob: "*.run_shell_command"}
  - {<<: *response, tool_name_glob: "*.shell_execute"}
  - {<<: *mcp, tool_name_glob: "*.shell_execute"}
  - {<<: *response, tool_name_glob: "*.run_process"}
  - {<<: *mcp, tool_name_glob: "*.run_process"}
  - {<<: *response, tool_name_glob: "*.start_process"}
  - {<<: *mcp, tool_name_glob: "*.start_process"}
  - {<<: *response, tool_name_glob: "*.interact_with_process"}
  - {<<: *mcp, tool_name_glob: "*.interact_with_process"}

  # Any tool that takes the program and its arguments apart.
  - &apart
    label: Destructive shell command
    stage: response
    verdict: deny
    args_match:
      clauses:
        - {path: $.command, op: regex, value: '(?:^|/)rm$'}
        - {path: $.args, op: any_regex, value: '(?:^|\s)-(?:[a-zA-Z]*[rR]|-r)'}
  - {<<: *apart, stage: mcp}
