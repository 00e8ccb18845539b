summary: Slack's Web API
secret: a Slack bot or user token
index_names: /api
parameters:
  origin: https://slack.com
  channels:

credential:
  label: Slack
  inject: bearer
  placeholder: xoxb-lockgate-${credential}
  env: [SLACK_BOT_TOKEN, SLACK_TOKEN]

allows:
  - Read and search the conversations, users and files that the token can.
  - {if: write, unless: channels, then: "Post and edit messages, and react to them."}
  - {each: {channel: $channels}, then: "Post, edit and react in ${channel}."}

# Slack takes any method by GET or POST, so its name alone says what it does. Arguments are listed
# to leave out `token`, with which an agent could bring a workspace of its own.
x-read-arguments: &read_arguments
  [bot, channel, channel_id, count, cursor, email, exclude_archived, file, full, highlight,
   include_all_metadata, include_categories, include_count, include_disabled, include_labels,
   include_locale, include_num_members, include_users, inclusive, latest, limit, message_ts, oldest,
   page, query, show_files_hidden_by_limit, sort, sort_dir, team, team_id, timestamp, ts, ts_from,
   ts_to, types, user, usergroup]
x-write-arguments: &write_arguments
  [as_user, attachments, blocks, channel, icon_emoji, icon_url, link_names, markdown_text, metadata,
   mrkdwn, name, parse, reply_broadcast, team_id, text, thread_ts, timestamp, ts, unfurl_links,
   unfurl_media, user, username]

read:
  - name: read
    origin: $origin.root
    path: ${origin.parent}/api/{method}
    params:
      method: [api.test, auth.test, bookmarks.list, bots.info, chat.getPermalink,
               conversations.history, conversations.info, conversations.list,
               conversations.members, conversations.replies, emoji.list, files.info, files.list,
               pins.list, reactions.get, reactions.list, search.all, search.files, search.messages,
               team.info, usergroups.list, usergroups.users.list, users.conversations,
               users.getPresence, users.info, users.list, users.lookupByEmail, users.profile.get]
    query: {allow: *read_arguments}
    then:
      - methods: [GET, POST]
      - each: {type: [form, json]}
        methods: POST
        body: {type: $type, fields: {allow: *read_arguments}}
  - unless: custom
    name: files
    origin: https://files.slack.com
    path_prefix: /files-pri/
    methods: GET
    query: {allow: []}

write:
  - name: post
    origin: $origin.root
    path: ${origin.parent}/api/{method}
    params:
      method: [chat.postEphemeral, chat.postMessage, chat.update, reactions.add, reactions.remove]
    methods: POST
    then:
      - each: {type: [form, json]}
        body:
          type: $type
          fields: {allow: *write_arguments}
          require: [{if: channels, path: $.channel, op: in, value: [$channels]}]
