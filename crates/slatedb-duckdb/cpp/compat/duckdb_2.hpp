// DuckDB 2.0. Included by compat.hpp alone.
#pragma once

#include "duckdb/common/sql_identifier.hpp"
#include "duckdb/common/vector/array_vector.hpp"
#include "duckdb/common/vector/flat_vector.hpp"
#include "duckdb/common/vector/list_vector.hpp"
#include "duckdb/common/vector/string_vector.hpp"
#include "duckdb/common/vector/struct_vector.hpp"
#include "duckdb/main/profiler/profiling_node.hpp"
#include "duckdb/planner/expression/bound_comparison_expression.hpp"
#include "duckdb/planner/expression/bound_conjunction_expression.hpp"
#include "duckdb/planner/expression/bound_constant_expression.hpp"
#include "duckdb/planner/expression/bound_function_expression.hpp"
#include "duckdb/planner/expression/bound_operator_expression.hpp"
#include "duckdb/planner/filter/expression_filter.hpp"
#include "duckdb/planner/operator/logical_alter.hpp"
#include "duckdb/planner/operator/logical_attach.hpp"
#include "duckdb/planner/table_filter_set.hpp"

namespace slatedb {

// Names.

inline const string &Spelling(const Identifier &name) {
	return name.GetIdentifierName();
}
inline const string &NameOf(const CreateSchemaInfo &info) {
	return Spelling(info.SchemaName());
}
//! Of what is created, dropped or altered.
template <class INFO>
const string &NameOf(const INFO &info) {
	return Spelling(info.GetQualifiedName().Name());
}
inline void SetName(CreateSchemaInfo &info, const string &name) {
	info.SetSchema(Identifier(name));
}
inline void Qualify(CreateInfo &info, const string &catalog, const string &schema) {
	info.SetQualification(Identifier(catalog), Identifier(schema));
}
inline const string &SchemaOf(const LogicalDependency &dependency) {
	return Spelling(dependency.entry.schema_path.back());
}
inline AlterEntryData AlterEntryOf(const StandardEntry &entry) {
	return {QualifiedName(entry.catalog.GetName(), entry.schema.name, entry.name), OnEntryNotFound::THROW_EXCEPTION};
}

// Definitions.

inline SerializationOptions SerializationFor(const string &version) {
	SerializationOptions options;
	options.storage_compatibility = StorageCompatibility::FromString(version);
	return options;
}
inline unique_ptr<LogicalOperator> PlanAlter(unique_ptr<AlterInfo> info) {
	return make_uniq<LogicalAlter>(std::move(info));
}
inline void AdvanceSequence(SequenceCatalogEntry &sequence, uint64_t uses, int64_t last, int64_t next) {
	sequence.ReplayValue(uses, next, last);
}
inline vector<ScalarFunction> OverloadsOf(const ScalarFunctionCatalogEntry &entry) {
	vector<ScalarFunction> overloads;
	for (auto &function : entry.functions.functions) {
		overloads.push_back(*function);
	}
	return overloads;
}

// Tables, types and expressions.

class TableWithColumns : public TableCatalogEntry {
public:
	TableWithColumns(Catalog &catalog, SchemaCatalogEntry &schema, CreateTableInfo &info)
	    : TableCatalogEntry(catalog, schema, info), columns(std::move(info.columns)) {
	}
	const ColumnList &GetColumns() const override {
		return columns;
	}

protected:
	ColumnList columns;
};

inline TableCatalogEntry &LookUpTable(ClientContext &context, const string &catalog, const string &schema,
                                      const string &name) {
	return Catalog::GetEntry<TableCatalogEntry>(
	    context, QualifiedName(Identifier(catalog), Identifier(schema), Identifier(name)));
}
inline LogicalType WithAlias(const LogicalType &type, const string &alias) {
	return type.WithAlias(alias);
}
//! A column of another type would keep DuckDB 1.5 from listing the database's tables.
inline bool EveryVersionHas(const LogicalType &type) {
	if (type.id() == LogicalTypeId::STRUCT) {
		return StructType::GetChildCount(type) > 0;
	}
	return type.id() != LogicalTypeId::TIMESTAMP_TZ_NS && type.id() != LogicalTypeId::TUPLE;
}
inline vector<unique_ptr<ParsedExpression>> ParseExpressions(const string &text) {
	return Parser::GetBuiltinParser().ParseExpressionList(text);
}
inline string StringLiteral(const string &text) {
	return SQLString::ToString(text);
}
inline const LogicalType &TypeOf(const Expression &expression) {
	return expression.GetReturnType();
}
inline idx_t IndexOf(const BoundReferenceExpression &reference) {
	return reference.Index();
}
inline const AttachInfo &AttachOf(const LogicalOperator &attach) {
	return *attach.Cast<LogicalAttach>().info;
}

//! Clears the connection's interrupt, and returns whether there was one.
inline bool TakeInterrupt(ClientContext &context) {
	auto interrupted = ClientInterruptState::INTERRUPTED;
	return context.interrupt_state.compare_exchange_strong(interrupted, ClientInterruptState::NOT_INTERRUPTED);
}

// Vectors. Each knows its own size.

inline void SetRows(Vector &flat, idx_t count) {
	FlatVector::SetSize(flat, count);
}
inline void SetRows(DataChunk &chunk, idx_t count) {
	chunk.SetChildCardinality(count);
}
inline void AppendValue(Vector &flat, idx_t, const Value &value) {
	flat.Append(value);
}
inline void Repeat(Vector &target, const Value &value, idx_t count) {
	target.Reference(value, count_t(count));
}
inline void Flatten(Vector &values, idx_t) {
	values.Flatten();
}
inline void Unify(Vector &values, idx_t, RecursiveUnifiedVectorFormat &format) {
	Vector::RecursiveToUnifiedFormat(values, format);
}
inline data_ptr_t WritableData(Vector &flat) {
	return FlatVector::GetDataMutable(flat);
}
inline Vector &ListItems(Vector &lists) {
	return ListVector::GetChildMutable(lists);
}
inline Vector &ArrayItems(Vector &arrays) {
	return ArrayVector::GetChildMutable(arrays);
}
inline Vector &Field(Vector &structs, idx_t field) {
	return StructVector::GetEntries(structs)[field];
}

// Scans.

using BoundScanFunction = BoundTableFunction;

inline void SetStringBounds(BaseStatistics &statistics, const string_t &min, const string_t &max) {
	StringStats::SetMin(statistics, min, StringStatsType::TRUNCATED_STATS);
	StringStats::SetMax(statistics, max, StringStatsType::TRUNCATED_STATS);
}

struct ExactRowGroup : public PartitionRowGroup {
	bool MinMaxIsExact(const StorageIndex &) override {
		return true;
	}
	//! That is, writes which the statistics leave out.
	bool HasPendingWrites() override {
		return false;
	}
};

template <class TARGET>
void NameScannedTable(TableFunction &function) {
	function.get_table_entry = [](optional_ptr<const FunctionData> bind_data) -> optional_ptr<TableCatalogEntry> {
		return &bind_data->Cast<TARGET>().table;
	};
}

//! Adds the lines of `STATE::Costs` to EXPLAIN ANALYZE.
template <class STATE>
void ReportCosts(TableFunction &function) {
	function.get_metrics = [](TableFunctionGetMetricsInput &input) {
		for (auto &[label, text] : input.global_state->Cast<STATE>().Costs()) {
			input.operator_metrics.AddExtraInfo(label, text);
		}
	};
}

//! Filters on several columns go to DuckDB's own tables alone.
template <class BODY>
void ForEachFilter(const TableFilterSet &filters, BODY body) {
	for (auto &entry : filters) {
		body(idx_t(entry.GetIndex()), entry.Filter());
	}
}

//! IS NULL, IS NOT NULL or IN, if it tests the column itself against constants.
inline Condition ConditionOfOperator(const BoundOperatorExpression &test) {
	auto &operands = test.GetChildren();
	if (operands.empty() || !ExpressionFilter::IsSimpleFilterColumnRef(*operands[0])) {
		return {};
	}
	Condition condition;
	condition.type = test.GetExpressionType();
	for (idx_t i = 1; i < operands.size(); i++) {
		if (operands[i]->GetExpressionClass() != ExpressionClass::BOUND_CONSTANT) {
			return {};
		}
		condition.constants.push_back(operands[i]->Cast<BoundConstantExpression>().GetValue());
	}
	return condition;
}

inline Condition ConditionOf(const Expression &expression) {
	Condition condition;
	if (ExpressionFilter::IsRootOptionalExpression(expression)) {
		if (const auto hint = ExpressionFilter::GetOptionalFilterChild(expression)) {
			condition = ConditionOf(*hint);
		}
		condition.is_hint = true;
	} else if (BoundComparisonExpression::IsComparison(expression)) {
		auto type = ExpressionType::INVALID;
		if (auto constant =
		        ExpressionFilter::TryGetColumnConstantComparison(expression.Cast<BoundFunctionExpression>(), type)) {
			condition.type = type;
			condition.constants = {constant->GetValue()};
		}
	} else if (expression.GetExpressionClass() == ExpressionClass::BOUND_OPERATOR) {
		condition = ConditionOfOperator(expression.Cast<BoundOperatorExpression>());
	} else if (expression.GetExpressionClass() == ExpressionClass::BOUND_CONJUNCTION) {
		condition.type = expression.GetExpressionType();
		for (auto &child : expression.Cast<BoundConjunctionExpression>().GetChildren()) {
			condition.children.push_back(ConditionOf(*child));
		}
	}
	return condition;
}

inline Condition ConditionOf(const TableFilter &filter) {
	return ConditionOf(*ExpressionFilter::GetExpressionFilter(filter, "slatedb_scan").expr);
}

} // namespace slatedb
