# The DLL, as other Windows programs meet it.
softhalf_add_test(abi.softhalf COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/abi/exports.sh ${CMAKE_OBJDUMP}
                  $<TARGET_FILE:softhalf>)
softhalf_add_test(dll COMMAND ${CMAKE_CURRENT_LIST_DIR}/dll.sh ${CMAKE_OBJDUMP} $<TARGET_FILE:softhalf>)
softhalf_add_test(msvc-abi COMMAND ${CMAKE_CURRENT_LIST_DIR}/msvc.sh ${PROJECT_BINARY_DIR}
                  ${CMAKE_C_COMPILER} ${CMAKE_CROSSCOMPILING_EMULATOR})

# Wine sets up its folder at the first start, which must not race with another.
softhalf_add_test(wine COMMAND ${CMAKE_CROSSCOMPILING_EMULATOR} cmd /c exit)
get_directory_property(all_tests TESTS)
list(REMOVE_ITEM all_tests wine)
set_tests_properties(wine PROPERTIES FIXTURES_SETUP wine)
set_tests_properties(${all_tests} PROPERTIES FIXTURES_REQUIRED wine)
