# Builds OUT, an archive of DuckDB's core, for an extension that needs no libduckdb.so. It takes DUCKDB_SRC and BUILD
# as the Makefile does.

manifest = $(shell python3 -c 'import json, sys; print(*json.load(sys.stdin)["base"]["$1"])' <$(DUCKDB_SRC)/manifest.json)
OBJECTS := $(patsubst duckdb/%,$(BUILD)/%.o,$(call manifest,cpp_files))
FLAGS := -std=c++17 -w -DNDEBUG -DDUCKDB_STATIC_BUILD -fPIC -fvisibility=hidden -ffunction-sections -fdata-sections \
	-ffile-prefix-map=$(DUCKDB_SRC)=duckdb -I$(DUCKDB_SRC) $(addprefix -I$(DUCKDB_SRC)/,$(call manifest,include_dirs))

# Queries run in the host's DuckDB. Of this copy, the extension uses only the code of vectors, values and expressions
# for each row, so only that is optimised. It comes first, since the linker keeps the first copy of an inline function.
HOT := $(filter $(addprefix $(BUILD)/,src/common/% ub_src_common.% ub_src_common_types% ub_src_common_allocator% \
	ub_src_execution_expression_executor%),$(OBJECTS))
$(HOT): FLAGS += -O1

$(OUT): $(HOT) $(OBJECTS)
	@rm -f $@ && ar qcsD $@ $^

$(BUILD)/%.o: $(DUCKDB_SRC)/%
	@mkdir -p $(@D)
	@echo "DuckDB, $$(find $(BUILD) -name '*.o' | wc -l) of $(words $(OBJECTS)) files: $*"
	@$(CXX) $(FLAGS) -c $< -o $@
