#include "exec/filters.hpp"

#include "catalog/types.hpp"

namespace slatedb {
namespace {

bool TranslateOperator(ExpressionType type, slate_operator &out) {
	static constexpr std::pair<ExpressionType, slate_operator> OPERATORS[] = {
	    {ExpressionType::COMPARE_EQUAL, SLATE_EQ},
	    {ExpressionType::COMPARE_NOTEQUAL, SLATE_NE},
	    {ExpressionType::COMPARE_LESSTHAN, SLATE_LT},
	    {ExpressionType::COMPARE_LESSTHANOREQUALTO, SLATE_LE},
	    {ExpressionType::COMPARE_GREATERTHAN, SLATE_GT},
	    {ExpressionType::COMPARE_GREATERTHANOREQUALTO, SLATE_GE},
	    {ExpressionType::COMPARE_IN, SLATE_IN},
	    {ExpressionType::OPERATOR_IS_NULL, SLATE_IS_NULL},
	    {ExpressionType::OPERATOR_IS_NOT_NULL, SLATE_IS_NOT_NULL},
	    {ExpressionType::CONJUNCTION_AND, SLATE_ALL},
	    {ExpressionType::CONJUNCTION_OR, SLATE_ANY}};
	for (auto &[theirs, ours] : OPERATORS) {
		if (theirs == type) {
			out = ours;
			return true;
		}
	}
	return false;
}

} // namespace

bool StoreFilters::Push(size_t column, const LogicalType &type, const Condition &condition) {
	bool all = true;
	if (condition.type == ExpressionType::CONJUNCTION_AND) {
		for (auto &child : condition.children) {
			all &= Push(column, type, child);
		}
	} else {
		slate_filter translated {};
		translated.column = column;
		all = !IsVirtualColumn(column) && Translate(type, condition, translated);
		if (all) {
			filters.push_back(translated);
		}
	}
	return all || condition.is_hint;
}

bool StoreFilters::Translate(const LogicalType &type, const Condition &condition, slate_filter &out) {
	if (!TranslateOperator(condition.type, out.op)) {
		return false;
	}
	if (out.op == SLATE_ALL || out.op == SLATE_ANY) {
		auto &children = branches.emplace_back();
		for (auto &child : condition.children) {
			if (child.is_hint || !Translate(type, child, children.emplace_back())) {
				return false;
			}
		}
		out.children = Slice(children);
		return true;
	}
	return out.op == SLATE_IS_NULL || out.op == SLATE_IS_NOT_NULL || SetConstants(type, condition.constants, out);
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
