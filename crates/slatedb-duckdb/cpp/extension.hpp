// The parts that loading the extension registers.
#pragma once

#include "bridge.hpp"

#include "duckdb/main/extension/extension_loader.hpp"

namespace slatedb {

void RegisterStorage(DatabaseInstance &db);
void RegisterReadWriteHint(DatabaseInstance &db);
void RegisterMemoryLimit(DatabaseInstance &db);
void RegisterVacuum(DatabaseInstance &db);
void RegisterSequenceFunctions(ExtensionLoader &loader);
void RegisterOperations(ExtensionLoader &loader);
ScalarFunction CommitOutcomeFunction();

} // namespace slatedb
