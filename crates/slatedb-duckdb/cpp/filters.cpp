#include "filters.hpp"

#include "types.hpp"

#include "duckdb/planner/filter/conjunction_filter.hpp"
#include "duckdb/planner/filter/constant_filter.hpp"
#include "duckdb/planner/filter/in_filter.hpp"
#include "duckdb/planner/filter/optional_filter.hpp"

namespace slatedb {
namespace {

bool TranslateComparison(ExpressionType comparison, slate_operator &out) {
	static constexpr std::pair<ExpressionType, slate_operator> OPERATORS[] = {
	    {ExpressionType::COMPARE_EQUAL, SLATE_EQ},       {ExpressionType::COMPARE_NOTEQUAL, SLATE_NE},
	    {ExpressionType::COMPARE_LESSTHAN, SLATE_LT},    {ExpressionType::COMPARE_LESSTHANOREQUALTO, SLATE_LE},
	    {ExpressionType::COMPARE_GREATERTHAN, SLATE_GT}, {ExpressionType::COMPARE_GREATERTHANOREQUALTO, SLATE_GE}};
	for (auto &[theirs, ours] : OPERATORS) {
		if (theirs == comparison) {
			out = ours;
			return true;
		}
	}
	return false;
}

} // namespace

bool StoreFilters::Push(size_t column, const LogicalType &type, const TableFilter &filter) {
	switch (filter.filter_type) {
	case TableFilterType::CONJUNCTION_AND: {
		bool all = true;
		for (auto &child : filter.Cast<ConjunctionAndFilter>().child_filters) {
			all &= Push(column, type, *child);
		}
		return all;
	}
	case TableFilterType::OPTIONAL_FILTER:
		if (auto &hint = filter.Cast<OptionalFilter>().child_filter) {
			Push(column, type, *hint);
		}
		return true;
	default:
		slate_filter translated {};
		translated.column = column;
		if (IsVirtualColumn(column) || !Translate(type, filter, translated)) {
			return false;
		}
		filters.push_back(translated);
		return true;
	}
}

bool StoreFilters::Translate(const LogicalType &type, const TableFilter &filter, slate_filter &out) {
	switch (filter.filter_type) {
	case TableFilterType::IS_NULL:
		out.op = SLATE_IS_NULL;
		return true;
	case TableFilterType::IS_NOT_NULL:
		out.op = SLATE_IS_NOT_NULL;
		return true;
	case TableFilterType::CONSTANT_COMPARISON: {
		auto &comparison = filter.Cast<ConstantFilter>();
		return TranslateComparison(comparison.comparison_type, out.op) &&
		       SetConstants(type, {comparison.constant}, out);
	}
	case TableFilterType::IN_FILTER:
		out.op = SLATE_IN;
		return SetConstants(type, filter.Cast<InFilter>().values, out);
	case TableFilterType::CONJUNCTION_AND:
	case TableFilterType::CONJUNCTION_OR: {
		auto &children = branches.emplace_back();
		for (auto &child : static_cast<const ConjunctionFilter &>(filter).child_filters) {
			if (!Translate(type, *child, children.emplace_back())) {
				return false;
			}
		}
		out.op = filter.filter_type == TableFilterType::CONJUNCTION_AND ? SLATE_ALL : SLATE_ANY;
		out.children = Slice(children);
		return true;
	}
	default:
		return false;
	}
}

bool StoreFilters::SetConstants(const LogicalType &type, const vector<Value> &values, slate_filter &out) {
	const auto fits = [&](const Value &value) { return !value.IsNull() && value.type() == type; };
	if (!ComparesAsStored(type) || !std::all_of(values.begin(), values.end(), fits)) {
		return false;
	}
	out.constants = &constants.emplace_back(type, values).View();
	return true;
}

} // namespace slatedb
