/* The HDF5 types and dimensions of columns. */
#include "hdf5/internal.h"
#include "hdf5/string_heap.h"
#include "record/batch.h"

column_shape column_shape_of(const char *name, const mr_field *field, bool has_blobs)
{
    column_shape shape = {name, CELL_RECORD, field_width(field)};
    if (field_is_variable(field)) {
        shape.kind = field->type == MR_BYTES && has_blobs ? CELL_BLOB : CELL_STRING;
        shape.width = sizeof(string_ref);
    } else if (field->type == MR_INT64 || field->type == MR_TIMESTAMP) {
        shape.kind = field->length > 0 ? CELL_INT64_VECTOR : CELL_INT64;
    } else if (field->type == MR_DOUBLE) {
        shape.kind = field->length > 0 ? CELL_DOUBLE_VECTOR : CELL_DOUBLE;
    } else if (field->type == MR_BOOL || field->type == MR_DATE) {
        shape.kind = field->type == MR_BOOL ? CELL_BOOL : CELL_INT32;
    }
    return shape;
}

int column_rank(column_shape shape)
{
    cell_kind kind = shape.kind;
    return kind == CELL_RECORD || kind == CELL_INT64_VECTOR || kind == CELL_DOUBLE_VECTOR ? 2 : 1;
}

size_t column_element_size(column_shape shape)
{
    if (column_rank(shape) == 1) {
        return shape.width;
    }
    return shape.kind == CELL_RECORD ? 1 : sizeof(int64_t);
}

static hid_t keep_if(bool ok, hid_t type)
{
    if (!ok) {
        h5_drop(type);
    }
    return ok ? type : -1;
}

static hid_t bool_type(void)
{
    hid_t type = H5Tenum_create(H5T_STD_I8LE);
    return keep_if(type >= 0 && H5Tenum_insert(type, "FALSE", &(int8_t){0}) >= 0 &&
                       H5Tenum_insert(type, "TRUE", &(int8_t){1}) >= 0,
                   type);
}

static hid_t string_type(void)
{
    hid_t type = H5Tcopy(H5T_C_S1);
    return keep_if(type >= 0 && H5Tset_size(type, H5T_VARIABLE) >= 0 &&
                       H5Tset_cset(type, H5T_CSET_UTF8) >= 0,
                   type);
}

hid_t column_cell_type(cell_kind kind)
{
    switch (kind) {
    case CELL_BOOL:
        return bool_type();
    case CELL_INT32:
        return H5Tcopy(H5T_STD_I32LE);
    case CELL_INT64:
    case CELL_INT64_VECTOR:
        return H5Tcopy(H5T_STD_I64LE);
    case CELL_UINT64:
        return H5Tcopy(H5T_STD_U64LE);
    case CELL_DOUBLE:
    case CELL_DOUBLE_VECTOR:
        return H5Tcopy(H5T_IEEE_F64LE);
    case CELL_STRING:
        return string_type();
    case CELL_BLOB:
        return H5Tvlen_create(H5T_STD_U8LE);
    default:
        return H5Tcopy(H5T_STD_U8LE);
    }
}
