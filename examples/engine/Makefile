# make PREFIX=/path/to/dist builds the engine with its tests. SANITIZE=address gives a build for ASan.
PREFIX ?= /usr/local
BUILD ?= /tmp/table-engine$(SANITIZE:%=-%)

FLAGS = -pthread $(SANITIZE:%=-fsanitize=% -fno-omit-frame-pointer)
OBJECTS = $(patsubst %.cpp,$(BUILD)/%.o,$(wildcard *.cpp tests/*.cpp))

$(BUILD)/table-engine: $(OBJECTS)
	$(CXX) $(FLAGS) -o $@ $^ -L$(PREFIX)/lib -lslatedb_capi

$(BUILD)/%.o: %.cpp $(wildcard *.hpp tests/*.hpp $(PREFIX)/include/slatedb_*.h)
	mkdir -p $(@D) && $(CXX) -std=c++17 -g1 -Wall -Wextra -Wpedantic -Werror $(FLAGS) -I$(PREFIX)/include -c -o $@ $<
