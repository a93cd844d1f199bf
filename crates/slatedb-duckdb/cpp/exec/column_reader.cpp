#include "exec/column_reader.hpp"

#include "catalog/types.hpp"

#include "duckdb/common/vector_operations/vector_operations.hpp"

namespace slatedb {
namespace {

//! The store does not understand the text of a type, so it cannot vouch that the values fit it.
void ExpectFit(bool fits, const LogicalType &type) {
	if (!fits) {
		throw IOException("A stored SlateDB column does not have the layout of its type, %s", type.ToString());
	}
}

bool IsValidRow(const slate_column &column, idx_t row) {
	return !column.validity.len || (column.validity.data[row / 64] >> (row % 64) & 1);
}

void ReadStrings(const slate_column &column, idx_t begin, idx_t count, Vector &target) {
	const auto offsets = column.offsets.data + begin;
	const idx_t size = offsets[count] - offsets[0];
	auto bytes = const_char_ptr_cast(column.bytes.data) + offsets[0];
	if (size > string_t::INLINE_LENGTH) {
		auto copy = StringVector::EmptyString(target, size).GetPointer();
		bytes = static_cast<const char *>(memcpy(copy, bytes, size));
	}
	auto strings = reinterpret_cast<string_t *>(WritableData(target));
	for (idx_t row = 0; row < count; row++) {
		strings[row] = string_t(bytes + (offsets[row] - offsets[0]), offsets[row + 1] - offsets[row]);
	}
}

void ReadLists(const slate_column &column, idx_t begin, idx_t count, Vector &target) {
	const auto offsets = column.offsets.data + begin;
	const idx_t items = offsets[count] - offsets[0];
	auto lists = reinterpret_cast<list_entry_t *>(WritableData(target));
	for (idx_t row = 0; row < count; row++) {
		lists[row] = list_entry_t(offsets[row] - offsets[0], offsets[row + 1] - offsets[row]);
	}
	ListVector::Reserve(target, items);
	ReadColumn(column.children.data[0], offsets[0], items, ListItems(target));
	ListVector::SetListSize(target, items);
}

//! A NULL array is stored with no items, but takes up its full size in a vector.
void ReadArrays(const slate_column &column, idx_t begin, idx_t count, Vector &target) {
	const auto &type = target.GetType();
	const auto size = ArrayType::GetSize(type);
	const auto offsets = column.offsets.data + begin;
	const idx_t item_count = offsets[count] - offsets[0];
	Vector items(ArrayType::GetChildType(type), MaxValue<idx_t>(item_count, 1));
	ReadColumn(column.children.data[0], offsets[0], item_count, items);
	for (idx_t row = 0; row < count; row++) {
		if (IsValidRow(column, begin + row)) {
			ExpectFit(offsets[row + 1] - offsets[row] == size, type);
			const idx_t first = offsets[row] - offsets[0];
			VectorOperations::Copy(items, ArrayItems(target), first + size, first, row * size);
		}
	}
}

} // namespace

void ReadColumn(const slate_column &column, idx_t begin, idx_t count, Vector &target) {
	const auto &type = target.GetType();
	const auto layout = LayoutOf(type);
	SetRows(target, count);
	if (count == 0) {
		return;
	}
	if (IsFixedWidth(layout)) {
		ExpectFit(column.width == GetTypeIdSize(type.InternalType()), type);
		memcpy(WritableData(target), column.bytes.data + begin * column.width, count * column.width);
	} else if (ExpectFit(column.layout == layout, type); layout == SLATE_BYTES) {
		ReadStrings(column, begin, count, target);
	} else if (type.id() == LogicalTypeId::ARRAY) {
		ReadArrays(column, begin, count, target);
	} else if (layout == SLATE_LIST) {
		ReadLists(column, begin, count, target);
	} else {
		const auto fields = StructVector::GetEntries(target).size();
		ExpectFit(column.children.len == fields, type);
		for (idx_t field = 0; field < fields; field++) {
			ReadColumn(column.children.data[field], begin, count, Field(target, field));
		}
	}
	for (idx_t row = 0; column.validity.len && row < count; row++) {
		if (!IsValidRow(column, begin + row)) {
			FlatVector::SetNull(target, row, true);
		}
	}
}

} // namespace slatedb
