/* Letters from one rank to another, for which neither waits. Those of one sender arrive in order. */
#pragma once

#include "base/text.h"

typedef struct Mailbox Mailbox;

/* Both are collective. By the close, every letter must have been received. */
Mailbox *mailbox_open(void);
void mailbox_close(Mailbox *mailbox);

/* Takes the letter's bytes, of which there may be none. */
void mail_send(Mailbox *mailbox, int to, Text letter);

/* False if none has come. The caller frees its bytes. */
bool mail_receive(Mailbox *mailbox, int *from, Text *letter);
