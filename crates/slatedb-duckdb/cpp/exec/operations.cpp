// slatedb_status and the other table functions that operate a database. Their columns and rows come from Rust.
#include "arguments.hpp"
#include "catalog/catalog.hpp"
#include "catalog/credentials.hpp"
#include "catalog/types.hpp"
#include "ducklake/connection_state.hpp"
#include "extension.hpp"
#include "request_log.hpp"

#include "duckdb/common/types/column/column_data_collection.hpp"
#include "duckdb/function/function_set.hpp"

#include <utility>

namespace slatedb {
namespace {

struct Operation : public TableFunctionInfo {
	explicit Operation(const slate_operation &operation)
	    : name(ToString(operation.name)), argument(operation.argument), columns(ToString(operation.columns)) {
	}

	const string name;
	const slate_argument argument;
	const string columns;
};

struct OperationCall : public TableFunctionData {
	OperationCall(const Operation &operation, vector<string> arguments, vector<LogicalType> types)
	    : name(operation.name), argument(operation.argument), arguments(std::move(arguments)), types(std::move(types)) {
	}
	unique_ptr<FunctionData> Copy() const override {
		return make_uniq<OperationCall>(*this);
	}

	string name;
	slate_argument argument;
	vector<string> arguments;
	vector<LogicalType> types;
};

struct Answer : public GlobalTableFunctionState {
	unique_ptr<ColumnDataCollection> rows;
	ColumnDataScanState position;
};

unique_ptr<FunctionData> BindOperation(ClientContext &context, TableFunctionBindInput &input,
                                       vector<LogicalType> &types, vector<Identifier> &names) {
	auto &operation = input.info->Cast<Operation>();
	vector<string> arguments;
	for (auto &value : input.inputs) {
		if (value.IsNull()) {
			throw BinderException("The arguments of %s cannot be NULL", operation.name);
		}
		arguments.push_back(ArgumentText(value));
	}
	const auto row = ParseType(context, "STRUCT(" + operation.columns + ")");
	for (auto &[name, type] : StructType::GetChildTypes(row)) {
		names.push_back(name);
		types.push_back(type);
	}
	return make_uniq<OperationCall>(operation, std::move(arguments), types);
}

Value TakeValue(const LogicalType &type, const slate_cell *&next, const slate_cell *end) {
	vector<Value> parts;
	if (type.id() == LogicalTypeId::STRUCT) {
		for (auto &field : StructType::GetChildTypes(type)) {
			parts.push_back(TakeValue(field.second, next, end));
		}
		return Value::STRUCT(type, std::move(parts));
	}
	if (next == end) {
		throw IOException("A row of a SlateDB function lacks a column");
	}
	auto &cell = *next++;
	if (cell.is_null) {
		return Value(type);
	}
	if (type.id() != LogicalTypeId::LIST) {
		return Value(ToString(cell.text)).DefaultCastAs(type);
	}
	for (auto left = std::stoull(ToString(cell.text)); left > 0; left--) {
		parts.push_back(TakeValue(ListType::GetChildType(type), next, end));
	}
	return Value::LIST(ListType::GetChildType(type), std::move(parts));
}

void Operate(ClientContext &context, const OperationCall &call, const slate_text *argument,
             const slate_destination *destination, ColumnDataCollection &rows) {
	auto &catalog = SlateCatalog::Find(context, call.arguments[0]);
	const RequestLogging logging(catalog);
	DataChunk chunk;
	chunk.Initialize(context, call.types);
	idx_t count = 0;
	const auto flush = [&] {
		SetRows(chunk, std::exchange(count, 0));
		rows.Append(chunk);
		chunk.Reset();
	};
	Call(slate_operate, catalog.Store(), Text(call.name), argument, destination, ConnectionState::Get(context).Probe(),
	     Visit<slate_row>([&](const slate_row &row) {
		     auto next = row.data;
		     for (auto &column : chunk.data) {
			     AppendValue(column, count, TakeValue(column.GetType(), next, row.data + row.len));
		     }
		     if (++count == STANDARD_VECTOR_SIZE) {
			     flush();
		     }
	     }));
	flush();
}

void Operate(ClientContext &context, const OperationCall &call, ColumnDataCollection &rows) {
	auto &last = call.arguments.back();
	if (call.argument != SLATE_DESTINATION) {
		const auto argument = Text(last);
		return Operate(context, call, call.arguments.size() > 1 ? &argument : nullptr, nullptr, rows);
	}
	const auto url = Locate(context, last, "write a backup there");
	auto credentials = make_shared_ptr<Credentials>(context, "", url, url, "");
	const auto found = credentials->LookUp(context);
	const auto found_list = AsSettings(found);
	const slate_destination destination {Text(url), Slice(found_list), Credentials::Lend(credentials)};
	Operate(context, call, nullptr, &destination, rows);
}

void NextRows(ClientContext &context, TableFunctionInput &input, DataChunk &output) {
	auto &answer = input.global_state->Cast<Answer>();
	if (!answer.rows) {
		auto &call = input.bind_data->Cast<OperationCall>();
		answer.rows = make_uniq<ColumnDataCollection>(context, call.types);
		Operate(context, call, *answer.rows);
		answer.rows->InitializeScan(answer.position, ColumnDataScanProperties::DISALLOW_ZERO_COPY);
	}
	answer.rows->Scan(answer.position, output);
}

unique_ptr<GlobalTableFunctionState> NoAnswerYet(ClientContext &, TableFunctionInitInput &) {
	return make_uniq<Answer>();
}

} // namespace

void RegisterOperations(ExtensionLoader &loader) {
	Call(slate_operations, Visit<slate_operation>([&](const slate_operation &operation) {
		     TableFunctionSet overloads {Identifier(ToString(operation.name))};
		     const auto add = [&](const vector<LogicalType> &arguments) {
			     TableFunction function(arguments, NextRows, BindOperation, NoAnswerYet);
			     function.function_info = make_shared_ptr<Operation>(operation);
			     overloads.AddFunction(std::move(function));
		     };
		     if (operation.argument == SLATE_DESTINATION) {
			     add({LogicalType::VARCHAR, LogicalType::VARCHAR});
		     } else {
			     add({LogicalType::VARCHAR});
		     }
		     if (operation.argument == SLATE_OPTIONAL) {
			     add({LogicalType::VARCHAR, LogicalType::ANY});
		     }
		     loader.RegisterFunction(std::move(overloads));
	     }));
}

} // namespace slatedb
