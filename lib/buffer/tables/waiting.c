/* SPDX-License-Identifier: BSD-3-Clause */

/* Commands that wait for something, and their way back to the controller. */

#include "buffer/tables/tables.h"

void
command_wait(struct buffer *buffer, struct command *command, struct waiter **waiters)
{
	struct waiter *waiter = pool_get(&buffer->waiters);

	*waiter = (struct waiter){.next = *waiters, .command = command};
	*waiters = waiter;
	command->pending++;
}

static NOINLINE void
finish_in_nvm(struct buffer *buffer, struct command *command)
{
	buffer->done(command, command->charged_ns +
				      nvm_book(buffer, request_of(command)->first_unit,
					       command->buffered, buffer->config->write_access_ns));
}

void
command_release(struct buffer *buffer, struct command *command)
{
	uint64_t delay_ns;

	if (--command->pending > 0) {
		if (unlikely(buffer->on_progress != NULL)) {
			buffer->on_progress(command);
		}
		return;
	}
	delay_ns = command->charged_ns;
	if (request_of(command)->op == CACHESSD_OP_READ) {
		if (command->ready_ns > buffer->events->now_ns) {
			delay_ns += command->ready_ns - buffer->events->now_ns;
		}
	} else if (command->buffered > 0) {
		if (unlikely(buffer_is_nvm(buffer->config))) {
			finish_in_nvm(buffer, command);
			return;
		}
		delay_ns += buffer->config->access_ns;
	}
	buffer->done(command, delay_ns);
}

void
waiters_release(struct buffer *buffer, struct waiter *waiters)
{
	struct waiter *oldest = NULL, *next;

	for (; waiters != NULL; waiters = next) {
		next = waiters->next;
		waiters->next = oldest;
		oldest = waiters;
	}
	for (; oldest != NULL; oldest = next) {
		next = oldest->next;
		if (oldest->for_memory) {
			report_if_last(buffer, oldest->command, BUFFER_WAIT_MEMORY);
		}
		command_release(buffer, oldest->command);
		pool_put(&buffer->waiters, oldest);
	}
}

void
waiters_note_status(const struct waiter *waiters, enum cachessd_status status)
{
	for (; waiters != NULL; waiters = waiters->next) {
		command_note_status(waiters->command, status);
	}
}
