# Lists the files of the console for gateway/console/console.c, which takes them in.

block()
    set(type.html "text/html; charset=utf-8")
    set(type.css "text/css; charset=utf-8")
    set(type.js "text/javascript; charset=utf-8")
    set(type.svg "image/svg+xml")

    set(web ${PROJECT_SOURCE_DIR}/gateway/console/web)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${web}/*.html ${web}/*.css ${web}/*.js ${web}/*.svg)
    foreach(source ${sources})
        cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${web} OUTPUT_VARIABLE path)
        cmake_path(GET source EXTENSION LAST_ONLY extension)
        string(MAKE_C_IDENTIFIER "console_${path}" symbol)
        string(APPEND lines
               "CONSOLE_FILE(${symbol}, \"/${path}\", \"${source}\", \"${type${extension}}\")\n")
    endforeach()

    file(CONFIGURE OUTPUT embedded/gateway/console/files.inc CONTENT "${lines}")
    target_include_directories(console PRIVATE ${PROJECT_BINARY_DIR}/embedded)
    set_source_files_properties(gateway/console/console.c PROPERTIES OBJECT_DEPENDS "${sources}")
endblock()
