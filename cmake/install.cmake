# What `cmake --install` and the package put in place. systemd looks in /usr and /usr/local.

set(system ${PROJECT_SOURCE_DIR}/image/system)
set(made ${PROJECT_BINARY_DIR}/install)

# Installs what `lockgate WORDS...` prints, which comes from its own tables.
function(install_output path)
    cmake_path(GET path FILENAME name)
    cmake_path(GET path PARENT_PATH folder)
    install(CODE "execute_process(COMMAND \"$<TARGET_FILE:lockgate>\" ${ARGN}
                                  OUTPUT_FILE \"${made}/${name}\" COMMAND_ERROR_IS_FATAL ANY)")
    install(FILES ${made}/${name} DESTINATION ${folder})
endfunction()

file(MAKE_DIRECTORY ${made})
install(TARGETS lockgate)
install_output(share/man/man1/lockgate.1 manual)
install_output(share/bash-completion/completions/lockgate completions bash)
install_output(share/zsh/vendor-completions/_lockgate completions zsh)
install_output(share/fish/vendor_completions.d/lockgate.fish completions fish)
install_output(share/lockgate/policy.schema.json schema policy)
install_output(share/lockgate/settings.schema.json schema settings)
install(DIRECTORY docs/ DESTINATION share/doc/lockgate PATTERN *.schema.json EXCLUDE)

# The prefix is known only now, as `cmake --install --prefix` may change it.
install(CODE "configure_file(\"${system}/lockgate-netfilter.service.in\"
                             \"${made}/lockgate-netfilter.service\" @ONLY)")
install(FILES ${system}/lockgate.service ${made}/lockgate-netfilter.service
        DESTINATION lib/systemd/system)
install(PROGRAMS ${system}/apply-rules DESTINATION lib/lockgate)
install(FILES ${system}/sysusers.conf DESTINATION lib/sysusers.d RENAME lockgate.conf)
install(FILES ${system}/sysctl.conf DESTINATION lib/sysctl.d RENAME 50-lockgate.conf)

file(CREATE_LINK /var/lib/lockgate/vault.key.cred ${made}/lockgate.vault.key SYMBOLIC)
install(FILES ${made}/lockgate.vault.key DESTINATION lib/credstore.encrypted)
