#include "catalog/sequence.hpp"

#include "catalog/entry.hpp"
#include "catalog/transaction.hpp"
#include "extension.hpp"

#include "duckdb/catalog/catalog_entry/scalar_function_catalog_entry.hpp"
#include "duckdb/execution/expression_executor_state.hpp"
#include "duckdb/function/scalar/sequence_utils.hpp"

namespace slatedb {
namespace {

//! How many values it gives before it ends or starts over.
hugeint_t FirstLap(const SequenceData &data) {
	const hugeint_t last(data.increment > 0 ? data.max_value : data.min_value);
	return (last - hugeint_t(data.start_value)) / hugeint_t(data.increment) + 1;
}

//! Past the end of a sequence that does not cycle, it is out of the sequence's range.
hugeint_t ValueAt(const SequenceData &data, uint64_t number) {
	const hugeint_t step(data.increment), steps(0, number);
	const auto rises = data.increment > 0;
	const hugeint_t start(data.start_value), first(rises ? data.min_value : data.max_value),
	    last(rises ? data.max_value : data.min_value);
	const auto first_lap = FirstLap(data);
	if (!data.cycle || steps < first_lap) {
		return start + step * steps;
	}
	return first + step * ((steps - first_lap) % ((last - first) / step + 1));
}

//! The state of a call on one of our sequences.
struct Drawing : public FunctionLocalState {
	Drawing(ClientContext &context, SequenceCatalogEntry &sequence)
	    : txn(SlateTransaction::Get(context, sequence.catalog).Raw()), sequence(sequence), name(sequence),
	      data(sequence.GetData()) {
	}

	int64_t Checked(const char *function, uint64_t number) const {
		const auto value = ValueAt(data, number);
		const auto is_low = value < data.min_value;
		if (is_low || value > data.max_value) {
			throw SequenceException("%s: reached %s value of sequence \"%s\" (%lld)", function,
			                        is_low ? "minimum" : "maximum", name.name,
			                        is_low ? data.min_value : data.max_value);
		}
		return Hugeint::Cast<int64_t>(value);
	}

	void Next(idx_t count, int64_t *out) const {
		uint64_t first = 0;
		Call(slate_sequence_draw, txn, name.View(), count, &first);
		for (idx_t row = 0; row < count; row++) {
			out[row] = Checked("nextval", first + row);
		}
		ShowDrawn(sequence, first + count);
	}

	void Current(idx_t count, int64_t *out) const {
		uint64_t end = 0;
		Call(slate_sequence_last, txn, name.View(), &end);
		if (end == 0) {
			throw SequenceException("currval: sequence is not yet defined in this session");
		}
		if (!data.cycle && hugeint_t(0, end) > FirstLap(data)) {
			end = FirstLap(data).lower; // the later numbers gave errors
		}
		std::fill_n(out, count, Checked("currval", end - 1));
	}

	void Set(idx_t, int64_t *) const {
		throw NotImplementedException("SlateDB databases do not support setval: replace the sequence");
	}

	const slate_txn *txn;
	SequenceCatalogEntry &sequence;
	const EntryName name;
	const SequenceData data;
};

//! DuckDB's own, which all of its sequence functions share.
atomic<init_local_state_t> begin_native;

unique_ptr<FunctionLocalState> BeginDrawing(ExpressionState &state, const BoundFunctionExpression &call,
                                            FunctionData *bound) {
	if (bound && bound->Cast<NextvalBindData>().sequence.catalog.GetCatalogType() == SlateCatalog::TYPE) {
		return make_uniq<Drawing>(state.GetContext(), bound->Cast<NextvalBindData>().sequence);
	}
	return begin_native.load()(state, call, bound);
}

//! DuckDB's functions take every sequence for one of its own, so these replace them, and hand those on.
void Intercept(ExtensionLoader &loader, const char *name, void (Drawing::*ours)(idx_t, int64_t *) const) {
	const auto entry = loader.TryGetFunction(name);
	if (!entry) {
		return;
	}
	for (auto &function : OverloadsOf(entry->Cast<ScalarFunctionCatalogEntry>())) {
		begin_native = function.GetInitStateCallback();
		function.SetInitStateCallback(BeginDrawing);
		function.SetFunctionCallback(
		    [ours, native = function.GetFunctionCallback()](DataChunk &rows, ExpressionState &state, Vector &result) {
			    const auto drawing = dynamic_cast<Drawing *>(ExecuteFunctionState::GetFunctionState(state).get());
			    if (!drawing) {
				    return native(rows, state, result);
			    }
			    result.SetVectorType(VectorType::FLAT_VECTOR);
			    SetRows(result, rows.size());
			    (drawing->*ours)(rows.size(), reinterpret_cast<int64_t *>(WritableData(result)));
		    });
		loader.RegisterFunction(std::move(function));
	}
}

} // namespace

void ShowDrawn(SequenceCatalogEntry &sequence, uint64_t drawn) {
	if (drawn > 0) {
		const auto data = sequence.GetData();
		const auto value = [&](uint64_t number) {
			const hugeint_t least(NumericLimits<int64_t>::Minimum()), greatest(NumericLimits<int64_t>::Maximum());
			return Hugeint::Cast<int64_t>(std::clamp(ValueAt(data, number), least, greatest));
		};
		AdvanceSequence(sequence, drawn, value(drawn - 1), value(drawn));
	}
}

void RegisterSequenceFunctions(ExtensionLoader &loader) {
	Intercept(loader, "nextval", &Drawing::Next);
	Intercept(loader, "currval", &Drawing::Current);
	Intercept(loader, "setval", &Drawing::Set);
}

} // namespace slatedb
