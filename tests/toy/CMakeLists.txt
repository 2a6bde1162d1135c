# toy-train and toy-eval: the programs with one more objective, added as a developer would. toy.c is its file, and copies
# of the two tables get its rows. The linker then leaves the libraries' own copies out.
function(copy_with_rows table after rows)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${table})
    file(READ ${PROJECT_SOURCE_DIR}/${table} text)
    string(REGEX REPLACE "${after}" "\\0${rows}" text "${text}")
    cmake_path(GET table FILENAME name)
    file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/${name}.new "${text}")
    configure_file(${CMAKE_CURRENT_BINARY_DIR}/${name}.new ${name} COPYONLY) # which leaves an equal file alone
endfunction()

copy_with_rows(model/objectives/registry.c [[ROW\("ctc", CTC\)]] [[ ROW("toy", TOY) ROW("whole_toy", WHOLE_TOY)]])
copy_with_rows(src/settings/definitions.c [[OBJECTIVE\(final_dim\)[^}]*used_by = "wav2vec2]] " toy whole_toy")

add_library(toy OBJECT toy.c ${CMAKE_CURRENT_BINARY_DIR}/registry.c ${CMAKE_CURRENT_BINARY_DIR}/definitions.c)
target_link_libraries(toy PUBLIC programs)
foreach(program train eval)
    add_executable(toy-${program} ${PROJECT_SOURCE_DIR}/src/${program}/main.c)
    target_link_libraries(toy-${program} PRIVATE toy)
    set_target_properties(toy-${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endforeach()
