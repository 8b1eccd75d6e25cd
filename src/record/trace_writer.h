/* One image's GRIFFIN log, made from the messages of its engine. */
#pragma once

#include "engine/records.h"
#include "record/capture.h"
#include "record/store.h"

typedef struct TraceWriter TraceWriter;

/* Writes to image->trace, and keeps the image's threads and figures. */
TraceWriter *trace_writer_new(Store *store, CapturedImage *image);

/* These return false for a message that no engine would send. */
bool trace_writer_packets(TraceWriter *writer, const PacketsMessage *message,
                          const uint8_t *packets, size_t size);
bool trace_writer_code(TraceWriter *writer, uint64_t start, const uint8_t *page, size_t size);

void trace_writer_module(TraceWriter *writer, RangeMessage range, const char *path);
/* Writes all that it holds, so that later code does not apply to it. */
void trace_writer_flush(TraceWriter *writer);
/* Now and then, puts a draft of what it holds at the end of the file, in case weir is killed. */
void trace_writer_tick(TraceWriter *writer);

/* Ends the trace at the last point that the engine had settled, and frees the writer. */
void trace_writer_finish(TraceWriter *writer);
