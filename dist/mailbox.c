#include "dist/mailbox.h"

#include "dist/world.h"

#include <limits.h>
#include <mpi.h>
#include <stdlib.h>

typedef struct {
    MPI_Request request;
    char *bytes;
} Parcel;

/* The items are on their way. */
struct Mailbox {
    MPI_Comm ranks;
    Parcel *items;
    int64_t count, capacity;
};

Mailbox *mailbox_open(void) {
    Mailbox *mailbox = NEW(Mailbox, 1);
    if (world().size > 1)
        MPI_Comm_dup(MPI_COMM_WORLD, &mailbox->ranks);
    return mailbox;
}

static void release_delivered(Mailbox *mailbox) {
    int64_t kept = 0;
    for (Parcel *parcel = mailbox->items; parcel < mailbox->items + mailbox->count; parcel++) {
        int is_delivered;
        MPI_Test(&parcel->request, &is_delivered, MPI_STATUS_IGNORE);
        if (is_delivered)
            free(parcel->bytes);
        else
            mailbox->items[kept++] = *parcel;
    }
    mailbox->count = kept;
}

void mailbox_close(Mailbox *mailbox) {
    while (mailbox->count > 0)
        release_delivered(mailbox);
    if (world().size > 1)
        MPI_Comm_free(&mailbox->ranks);
    free(mailbox->items);
    free(mailbox);
}

void mail_send(Mailbox *mailbox, int to, Text letter) {
    REQUIRE(to != world().rank && letter.length <= INT_MAX);
    APPEND(mailbox, (Parcel){.bytes = letter.chars});
    MPI_Isend(letter.chars, (int)letter.length, MPI_BYTE, to, 0, mailbox->ranks,
              &mailbox->items[mailbox->count - 1].request);
    release_delivered(mailbox);
} // NOLINT(clang-analyzer-optin.mpi.MPI-Checker): it is tested until it is done

bool mail_receive(Mailbox *mailbox, int *from, Text *letter) {
    int has_come = false, size;
    MPI_Status status;
    if (world().size > 1)
        MPI_Iprobe(MPI_ANY_SOURCE, 0, mailbox->ranks, &has_come, &status);
    if (!has_come)
        return false;
    MPI_Get_count(&status, MPI_BYTE, &size);
    *from = status.MPI_SOURCE;
    *letter = (Text){NEW(char, size), size, size};
    MPI_Recv(letter->chars, size, MPI_BYTE, *from, 0, mailbox->ranks, MPI_STATUS_IGNORE);
    return true;
}
