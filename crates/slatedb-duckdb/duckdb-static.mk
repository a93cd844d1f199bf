# Builds OUT, an archive of DuckDB's core, for an extension that needs no libduckdb.so. It takes DUCKDB_SRC and BUILD
# as the Makefile does. Queries run in the host's DuckDB, not in this copy, so -O1 is enough.

manifest = $(shell python3 -c 'import json, sys; print(*json.load(sys.stdin)["base"]["$1"])' <$(DUCKDB_SRC)/manifest.json)
OBJECTS := $(patsubst duckdb/%,$(BUILD)/%.o,$(call manifest,cpp_files))
FLAGS := -std=c++17 -O1 -w -DNDEBUG -DDUCKDB_STATIC_BUILD -fPIC -fvisibility=hidden -ffunction-sections -fdata-sections \
	-ffile-prefix-map=$(DUCKDB_SRC)=duckdb -I$(DUCKDB_SRC) $(addprefix -I$(DUCKDB_SRC)/,$(call manifest,include_dirs))

$(OUT): $(OBJECTS)
	@ar rcsD $@ $^

$(BUILD)/%.o: $(DUCKDB_SRC)/%
	@mkdir -p $(@D)
	@echo "DuckDB, $$(find $(BUILD) -name '*.o' | wc -l) of $(words $(OBJECTS)) files: $*"
	@$(CXX) $(FLAGS) -c $< -o $@
