# Builds OUT/slatedb.duckdb_extension, and puts the libduckdb.so that it links to beside it.
#
#   DUCKDB_SRC      DuckDB's source tree, for its headers
#   DUCKDB_LIB      the folder of libduckdb.so, or else of a virtual environment's lib/ with DuckDB's Python module
#   DUCKDB_VERSION  of both
#   RUST_LIB        libslatedb_duckdb.a, from `cargo build --release -p slatedb-duckdb`
#   BUILD           a folder for objects, outside the checkout
#   DUCKDB_CORE     optional: the archive of duckdb-static.mk, to link in instead of libduckdb.so
#
# The target `objects` compiles only the C++, and needs only DUCKDB_SRC and BUILD.

need = $(or $($1),$(error Set $1; see the top of crates/slatedb-duckdb/Makefile))

override BUILD := $(call need,BUILD)
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' ../../Cargo.toml)
PLATFORM := linux_$(subst aarch64,arm64,$(subst x86_64,amd64,$(shell uname -m)))
PYTHON_MODULE := $(wildcard $(DUCKDB_LIB)/python*/site-packages/_duckdb.*.so)
CXXFLAGS ?= -O2
LDFLAGS ?= -Wl,--strip-debug
FLAGS = -std=c++17 -DNDEBUG -DDUCKDB_BUILD_LOADABLE_EXTENSION -fPIC -fvisibility=hidden -fno-omit-frame-pointer \
	-Wall -Wextra -Werror -ffile-prefix-map=$(DUCKDB_SRC)=duckdb -isystem $(call need,DUCKDB_SRC)/src/include \
	-isystem $(DUCKDB_SRC)/third_party/fmt/include $(CXXFLAGS)

.DELETE_ON_ERROR:
.PHONY: extension objects FORCE
extension: $(OUT)/slatedb.duckdb_extension
objects: $(BUILD)/extension.o

# Parsing DuckDB's headers costs more than all of our code, so the sources are compiled as one unit. That unit holds a
# checksum of them and is rewritten only when it changes, so a fresh clone, with its new times, still builds warm.
$(BUILD)/extension.cpp: FORCE
	@mkdir -p $(BUILD)
	@{ printf '#include "%s"\n' $(sort $(wildcard cpp/*.cpp cpp/*/*.cpp)); \
	   echo "// $(FLAGS) $$({ cat $(sort $(wildcard cpp/*.* cpp/*/*)) Makefile exports.map footer.sh; $(CXX) --version; } | sha256sum)"; } >$@.new
	@if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi

$(BUILD)/extension.o: $(BUILD)/extension.cpp
	@echo "Compiling the C++ of the DuckDB extension" >&2
	$(CXX) $(FLAGS) -I. -Icpp -c $< -o $@

# DuckDB's CLI exports no symbols, so the extension takes them from a DuckDB of the same version. The host may
# have the file mapped, so the new one replaces it and never overwrites it.
$(OUT)/slatedb.duckdb_extension: $(BUILD)/extension.o $(RUST_LIB) $(or $(DUCKDB_CORE),$(OUT)/libduckdb.so)
	mkdir -p $(call need,OUT)
	$(CXX) -shared $(LDFLAGS) $< $(call need,RUST_LIB) $(or $(DUCKDB_CORE),-L$(OUT) -lduckdb) -lpthread -ldl -lm -o $@.new \
		-Wl,-rpath,'$$ORIGIN',--version-script=exports.map,--gc-sections,--no-undefined,-z,nodelete
	./footer.sh $(VERSION) $(call need,DUCKDB_VERSION) $(PLATFORM) >>$@.new
	mv $@.new $@

ifeq ($(PYTHON_MODULE),)
$(OUT)/libduckdb.so: $(DUCKDB_LIB)/libduckdb.so
	mkdir -p $(call need,OUT)
	cp --remove-destination $< $@
else
$(OUT)/libduckdb.so: $(PYTHON_MODULE) library-from-module.py
	mkdir -p $(call need,OUT)
	./library-from-module.py $< $@.new
	mv $@.new $@
endif
