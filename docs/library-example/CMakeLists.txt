cmake_minimum_required(VERSION 3.16)
project(TakeTurns LANGUAGES CXX)

find_package(Thaw 1.0 REQUIRED)
add_executable(take_turns take_turns.cpp)
target_link_libraries(take_turns PRIVATE Thaw::core)
