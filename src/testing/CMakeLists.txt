spillway_add_component(testing SOURCES connection.cpp rows.cpp script.cpp server.cpp table.cpp LINK fmt::fmt)
