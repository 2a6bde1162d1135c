/* Audio inside archives: all that a tar holds, or the members that a manifest names. */
#pragma once

#include "data/sources/forms.h"
#include "data/sources/listing.h"

/* Replaces each entry that is a tar archive with its members, and their labels if those are wanted. */
bool open_archives(Listing *listing, bool all_are_archives, LabelRequest request, Error *error);

/* Until find_members(), a member that a manifest names stands as one of these. */
Member member_of_shard(int64_t number); /* of NeMo's audio_NUMBER.tar */

/* fairseq's ARCHIVE.zip:OFFSET:SIZE, in bytes. Returns the length of the archive's path, or 0 for any other
 * name. */
int64_t parse_zip_slice(const char *name, Member *member);

/* ARCHIVE.tar:NAME, as w2v writes it. For any other name, the member stays as it is. */
void parse_tar_member(const char *name, Member *member);

/* After the manifest's files have been located. If any was found as it is named, shards are not needed. */
bool find_members(Listing *listing, bool found_files, Error *error);
