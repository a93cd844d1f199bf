#include "exec/column_buffer.hpp"

#include "catalog/types.hpp"

namespace slatedb {

ColumnBuffer::ColumnBuffer(const LogicalType &type)
    : layout(LayoutOf(type)), width(IsFixedWidth(layout) ? uint8_t(GetTypeIdSize(type.InternalType())) : 0),
      array_size(type.id() == LogicalTypeId::ARRAY ? ArrayType::GetSize(type) : 0) {
	if (layout == SLATE_LIST) {
		children.emplace_back(array_size ? ArrayType::GetChildType(type) : ListType::GetChildType(type));
	} else if (layout == SLATE_STRUCT) {
		for (auto &field : StructType::GetChildTypes(type)) {
			children.emplace_back(field.second);
		}
	}
}

ColumnBuffer::ColumnBuffer(const LogicalType &type, const vector<Value> &values) : ColumnBuffer(type) {
	for (auto &value : values) {
		Vector constant(value.type(), 1);
		Repeat(constant, value, 1);
		RecursiveUnifiedVectorFormat source;
		Prepare(constant, 1, source);
		Append(source, 0, 1);
	}
}

void ColumnBuffer::Prepare(Vector &values, idx_t count, RecursiveUnifiedVectorFormat &source) {
	// A nested vector that is constant or sliced would leave its children out of step with it.
	if (const auto layout = LayoutOf(values.GetType()); layout == SLATE_LIST || layout == SLATE_STRUCT) {
		Flatten(values, count);
	}
	Unify(values, count, source);
}

void ColumnBuffer::Append(const RecursiveUnifiedVectorFormat &source, idx_t begin, idx_t count) {
	auto &format = source.unified;
	auto next_value = data.size();
	data.resize(data.size() + count * width);
	for (idx_t row = begin; row < begin + count; row++, next_value += width) {
		const auto index = format.sel->get_index(row);
		const auto valid = format.validity.RowIsValid(index);
		AppendValidity(valid);
		if (width && valid) {
			memcpy(&data[next_value], format.data + index * width, width);
		} else if (layout == SLATE_BYTES) {
			if (valid) {
				auto &text = reinterpret_cast<const string_t *>(format.data)[index];
				data.insert(data.end(), text.GetData(), text.GetData() + text.GetSize());
			}
			AppendOffset(data.size());
		} else if (layout == SLATE_LIST) {
			if (valid) {
				const auto items = array_size ? list_entry_t(index * array_size, array_size)
				                              : reinterpret_cast<const list_entry_t *>(format.data)[index];
				children[0].Append(source.children[0], items.offset, items.length);
			}
			AppendOffset(children[0].rows);
		} else if (layout == SLATE_STRUCT) {
			for (idx_t field = 0; field < children.size(); field++) {
				if (valid) {
					children[field].Append(source.children[field], index, 1);
				} else {
					children[field].AppendNull();
				}
			}
		}
	}
}

// What lies under a NULL struct is not always initialised, so it is never read.
void ColumnBuffer::AppendNull() {
	AppendValidity(false);
	data.resize(data.size() + width);
	if (layout == SLATE_STRUCT) {
		for (auto &field : children) {
			field.AppendNull();
		}
	} else if (!width) {
		offsets.push_back(offsets.back());
	}
}

void ColumnBuffer::AppendValidity(bool valid) {
	if (rows % 64 == 0) {
		validity.push_back(0);
	}
	validity.back() |= uint64_t(valid) << (rows++ % 64);
	has_nulls |= !valid;
}

void ColumnBuffer::AppendOffset(idx_t end) {
	if (end > NumericLimits<uint32_t>::Maximum()) {
		throw InvalidInputException("One write to a SlateDB table may hold at most 1000 MiB");
	}
	offsets.push_back(uint32_t(end));
}

const slate_column &ColumnBuffer::View() {
	child_views.clear();
	for (auto &child : children) {
		child_views.push_back(child.View());
	}
	view = {layout, width, rows, Slice(validity), Slice(offsets), Slice(data), Slice(child_views)};
	if (!has_nulls) {
		view.validity.len = 0;
	}
	return view;
}

idx_t ColumnBuffer::Bytes() const {
	idx_t bytes = data.size() + offsets.size() * sizeof(uint32_t);
	for (auto &child : children) {
		bytes += child.Bytes();
	}
	return bytes;
}

} // namespace slatedb
