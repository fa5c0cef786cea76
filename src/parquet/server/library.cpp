#include <algorithm>
#include <deque>

#include <arrow/array/data.h>
#include <arrow/extension_type.h>
#include <arrow/io/file.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <arrow/util/io_util.h>
#include <parquet/arrow/schema.h>
#include <parquet/arrow/writer.h>
#include <parquet/column_scanner.h>
#include <parquet/file_reader.h>

#include <millrace/batch.h>

extern "C" {
#include "parquet/server/library.h"
#include "record/batch.h"
}

using parquet::arrow::SchemaField;

static_assert(sizeof(stored_bytes) == sizeof(parquet::ByteArray));
static_assert(int{PHYSICAL_FIXED} == int{parquet::Type::FIXED_LEN_BYTE_ARRAY});

struct library_input {
    explicit library_input(int64_t memory) : pool(arrow::system_memory_pool(), memory)
    {
    }
    arrow::CappedMemoryPool pool;
    std::unique_ptr<parquet::ParquetFileReader> file;
    std::shared_ptr<parquet::RowGroupReader> group;
    std::vector<std::shared_ptr<parquet::ColumnReader>> leaves;
    std::deque<std::string> names;
    std::vector<stored_column> columns;
    std::vector<uint64_t> group_starts{0};
    uint64_t bytes = 0;
};

struct library_output {

    std::shared_ptr<arrow::io::FileOutputStream> stream;
    std::shared_ptr<arrow::Schema> schema;
    std::unique_ptr<parquet::arrow::FileWriter> file;
    int64_t memory = 0;
    int64_t group_bytes = 0; /* before encoding */
};

namespace
{

constexpr int64_t READ_SIZE = 64 * 1024;
constexpr int64_t GROUP_ROWS = 256 * 1024;
constexpr int64_t GROUP_BYTES = 64 * 1024 * 1024;

/* What the library throws about an input, other than a failed system call, is the file's fault. */
template <typename Action> bool attempt(bool is_input, failure *why, Action action)
{
    arrow::Status status;
    try {
        action();
        return true;
    } catch (const std::bad_alloc &) {
        return fail_memory(why);
    } catch (const parquet::ParquetStatusException &error) {
        status = error.status();
    } catch (const std::exception &error) {
        status = arrow::Status::Invalid(error.what());
    }
    if (int number = arrow::internal::ErrnoFromStatus(status); number != 0) {
        failure_set(why, MR_FAILED, 0, "%s", strerror(number))->error_number = number;
        return false;
    }
    std::string message = status.message().substr(0, status.message().find('\n'));
    if (!is_input) {
        return fail(why, "%s", message.c_str());
    }
    return status.IsOutOfMemory()
               ? refuse(why,
                        "its pages do not fit in memory: raise --memory, or read fewer columns")
               : refuse(why, "it is damaged, cut short or not Parquet (%s)", message.c_str());
}

logical_type unannotated_type(physical_type physical)
{
    constexpr logical_type TYPES[] = {LOGICAL_BOOL,      LOGICAL_SIGNED, LOGICAL_SIGNED,
                                      LOGICAL_TIMESTAMP, LOGICAL_REAL,   LOGICAL_REAL,
                                      LOGICAL_BYTES,     LOGICAL_BYTES};
    return TYPES[physical];
}

logical_type classify(const parquet::LogicalType &type, stored_column &column)
{
    using Kind = parquet::LogicalType::Type;
    switch (type.type()) {
    case Kind::NONE:
        return unannotated_type(column.physical);
    case Kind::NIL:
        return LOGICAL_NULL;
    case Kind::INT:
        return static_cast<const parquet::IntLogicalType &>(type).is_signed() ? LOGICAL_SIGNED
                                                                              : LOGICAL_UNSIGNED;
    case Kind::DECIMAL:
        column.scale = static_cast<const parquet::DecimalLogicalType &>(type).scale();
        return LOGICAL_SIGNED;
    case Kind::FLOAT16:
        return LOGICAL_REAL;
    case Kind::DATE:
        return LOGICAL_DATE;
    case Kind::TIMESTAMP: {
        const auto &timestamp = static_cast<const parquet::TimestampLogicalType &>(type);
        using Unit = parquet::LogicalType::TimeUnit;
        Unit::unit unit = timestamp.time_unit();
        column.scale = unit == Unit::MILLIS ? 3 : unit == Unit::MICROS ? 6 : 9;
        column.utc = timestamp.is_adjusted_to_utc();
        return LOGICAL_TIMESTAMP;
    }
    case Kind::STRING:
    case Kind::ENUM:
    case Kind::JSON:
        return LOGICAL_TEXT;
    case Kind::UUID:
        return LOGICAL_UUID;
    default:
        return LOGICAL_OTHER;
    }
}

void add_columns(library_input &input, const SchemaField &node, const std::string &prefix)
{
    std::string name = prefix + node.field->name();
    const arrow::DataType *type = node.field->type().get();
    if (type->id() == arrow::Type::EXTENSION) {
        type = static_cast<const arrow::ExtensionType *>(type)->storage_type().get();
    }
    if (type->id() == arrow::Type::STRUCT) {
        for (const SchemaField &member : node.children) {
            add_columns(input, member, name + ".");
        }
        return;
    }
    stored_column &column = input.columns.emplace_back();
    column.name = input.names.emplace_back(name).c_str();
    column.type_name = input.names.emplace_back(type->ToString()).c_str();
    column.is_list = !node.is_leaf();
    const SchemaField &leaf = node.children.size() == 1 ? node.children[0] : node;
    if (!leaf.is_leaf()) {
        return;
    }
    const parquet::ColumnDescriptor &stored =
        *input.file->metadata()->schema()->Column(leaf.column_index);
    column.leaf = leaf.column_index;
    column.physical = static_cast<physical_type>(stored.physical_type());
    column.width = stored.type_length();
    column.logical = classify(*stored.logical_type(), column);
    column.value_level = stored.max_definition_level();
    column.list_level = static_cast<int16_t>(leaf.level_info.repeated_ancestor_def_level - 1);
    if (type->id() == arrow::Type::FIXED_SIZE_LIST) {
        column.length =
            static_cast<uint32_t>(static_cast<const arrow::FixedSizeListType *>(type)->list_size());
    }
}

void describe(library_input &input)
{
    const parquet::FileMetaData &metadata = *input.file->metadata();
    parquet::arrow::SchemaManifest manifest;
    PARQUET_THROW_NOT_OK(
        parquet::arrow::SchemaManifest::Make(metadata.schema(), metadata.key_value_metadata(),
                                             parquet::ArrowReaderProperties(), &manifest));
    for (const SchemaField &node : manifest.schema_fields) {
        add_columns(input, node, "");
    }
    int64_t left = metadata.num_rows();
    for (int i = 0; i < metadata.num_row_groups() && left >= 0; i++) {
        auto group = metadata.RowGroup(i);
        int64_t rows = group->num_rows();
        /* A dictionary makes the stated size far less than that of the values. */
        input.bytes +=
            std::max(static_cast<uint64_t>(group->total_byte_size()),
                     static_cast<uint64_t>(rows) * input.columns.size() * sizeof(int64_t));
        left = rows >= 0 ? left - rows : -1;
        input.group_starts.push_back(input.group_starts.back() + static_cast<uint64_t>(rows));
    }
    if (left != 0) {
        throw parquet::ParquetException("its row groups do not add up to its rows");
    }
}

std::shared_ptr<arrow::DataType> arrow_type(const mr_field &field)
{
    switch (field.type) {
    case MR_INT64:
    case MR_DOUBLE: {
        auto number = field.type == MR_INT64 ? arrow::int64() : arrow::float64();
        return field.length > 0 ? arrow::fixed_size_list(number, static_cast<int>(field.length))
                                : number;
    }
    case MR_TEXT:
        return arrow::utf8();
    case MR_BYTES:
        return arrow::binary();
    case MR_BOOL:
        return arrow::boolean();
    case MR_DATE:
        return arrow::date32();
    case MR_TIMESTAMP:
        return arrow::timestamp(arrow::TimeUnit::MICRO, field.utc ? "UTC" : "");
    default:
        return arrow::fixed_size_binary(field.type);
    }
}

std::shared_ptr<arrow::Buffer> borrow(const void *data, int64_t size, library_output &output)
{
    output.group_bytes += size;
    return data != nullptr ? arrow::Buffer::Wrap(static_cast<const uint8_t *>(data), size)
                           : nullptr;
}

std::shared_ptr<arrow::ArrayData> arrow_array(library_output &output, const mr_batch &batch, int at)
{
    const mr_field &field = batch.schema->fields[at];
    const mr_column &column = batch.columns[at];
    const auto &type = output.schema->field(at)->type();
    auto rows = static_cast<int64_t>(batch.rows);
    int64_t bitmap = (rows + 7) / 8;
    auto validity = borrow(column.validity, bitmap, output);
    if (field_is_variable(&field)) {
        return arrow::ArrayData::Make(type, rows,
                                      {validity, borrow(column.offsets, (rows + 1) * 4, output),
                                       borrow(column.data, column.offsets[rows], output)});
    }
    int64_t size =
        field.type == MR_BOOL ? bitmap : rows * static_cast<int64_t>(field_width(&field));
    auto data = borrow(column.data, size, output);
    if (field.length == 0) {
        return arrow::ArrayData::Make(type, rows, {validity, data});
    }
    auto elements =
        arrow::ArrayData::Make(type->field(0)->type(), rows * field.length, {nullptr, data});
    return arrow::ArrayData::Make(type, rows, {validity}, {elements});
}

/* Pages are small, as a reader holds one of each column, and a merge reads many files at once. */
std::shared_ptr<parquet::WriterProperties> writer_properties(library_output &output)
{
    int64_t share = output.memory / 8 / std::max(output.schema->num_fields(), 1);
    int64_t page = std::clamp<int64_t>(share, 4096, 128 * 1024);
    return parquet::WriterProperties::Builder()
        .memory_pool(arrow::system_memory_pool())
        ->compression(parquet::Compression::SNAPPY)
        ->enable_page_checksum()
        ->max_row_group_length(GROUP_ROWS)
        ->data_pagesize(page)
        ->dictionary_pagesize_limit(page)
        ->build();
}

} // namespace

library_input *library_open(int fd, size_t memory, stored_table *table, failure *why)
{
    std::unique_ptr<library_input> input;
    bool ok = attempt(true, why, [&] {
        PARQUET_ASSIGN_OR_THROW(auto file,
                                arrow::io::ReadableFile::Open(fd, arrow::system_memory_pool()));
        input = std::make_unique<library_input>(static_cast<int64_t>(memory));
        parquet::ReaderProperties properties(&input->pool);
        properties.enable_buffered_stream();
        properties.set_buffer_size(READ_SIZE);
        properties.set_page_checksum_verification(true);
        input->file = parquet::ParquetFileReader::Open(file, properties);
        describe(*input);
        *table = {input->columns.data(), input->columns.size(), input->group_starts.data(),
                  input->group_starts.size() - 1, input->bytes};
    });
    return ok ? input.release() : nullptr;
}

bool library_start_group(library_input *input, size_t group, failure *why)
{
    return attempt(true, why, [&] {
        input->leaves.assign(static_cast<size_t>(input->file->metadata()->num_columns()), nullptr);
        input->group = input->file->RowGroup(static_cast<int>(group));
    });
}

bool library_read(library_input *input, int leaf, value_chunk *chunk, failure *why)
{
    return attempt(true, why, [&] {
        auto &reader = input->leaves[static_cast<size_t>(leaf)];
        if (reader == nullptr) {
            reader = input->group->Column(leaf);
        }
        int64_t values = 0;
        chunk->level_count = static_cast<size_t>(parquet::ScanAllValues(
            static_cast<int32_t>(chunk->capacity), chunk->definitions, chunk->repetitions,
            static_cast<uint8_t *>(chunk->values), &values, reader.get()));
        chunk->value_count = static_cast<size_t>(values);
    });
}

void library_close_input(library_input *input)
{
    delete input;
}

library_output *library_create(int fd, size_t memory, const mr_schema *schema, failure *why)
{
    std::unique_ptr<library_output> output;
    bool ok = attempt(false, why, [&] {
        output = std::make_unique<library_output>();
        PARQUET_ASSIGN_OR_THROW(output->stream, arrow::io::FileOutputStream::Open(fd));
        arrow::FieldVector fields;
        for (size_t i = 0; i < schema->count; i++) {
            fields.push_back(arrow::field(schema->fields[i].name, arrow_type(schema->fields[i])));
        }
        output->schema = arrow::schema(fields);
        output->memory = static_cast<int64_t>(memory);
        PARQUET_ASSIGN_OR_THROW(
            output->file, parquet::arrow::FileWriter::Open(
                              *output->schema, arrow::system_memory_pool(), output->stream,
                              writer_properties(*output),
                              parquet::ArrowWriterProperties::Builder().store_schema()->build()));
    });
    return ok ? output.release() : nullptr;
}

bool library_write(library_output *output, const mr_batch *batch, failure *why)
{
    return attempt(false, why, [&] {
        /* A buffer may have twice the room that it uses. */
        if (output->group_bytes >= std::min(output->memory / 2, GROUP_BYTES)) {
            PARQUET_THROW_NOT_OK(output->file->NewBufferedRowGroup());
            output->group_bytes = 0;
        }
        arrow::ArrayDataVector arrays(batch->schema->count);
        for (size_t i = 0; i < arrays.size(); i++) {
            arrays[i] = arrow_array(*output, *batch, static_cast<int>(i));
        }
        PARQUET_THROW_NOT_OK(output->file->WriteRecordBatch(
            *arrow::RecordBatch::Make(output->schema, static_cast<int64_t>(batch->rows), arrays)));
    });
}

bool library_finish(library_output *output, failure *why)
{
    return attempt(false, why, [&] {
        PARQUET_THROW_NOT_OK(output->file->Close());
        PARQUET_THROW_NOT_OK(output->stream->Close());
    });
}

void library_close_output(library_output *output)
{
    delete output;
}
