// Failures on disk, and the commands that show them again.
#pragma once

#include "proptests/campaign/campaign.h"

namespace memspace::campaigning {

// Writes the finding's program under the campaign's folder, if it has one, under a name that no
// other campaign uses: finding.file, or a new one.
void save_for_now(const Campaign& campaign, Finding& finding);

// Gives each finding a file under its plain name, and its command, and removes the files that
// were saved for now. It replaces no file: a different one of that name is someone else's.
void publish(const Campaign& campaign, Report& report);

// `memspace run FILE`, with every flag that matters to that backend.
std::string replay_command(const Campaign& campaign, const std::string& backend,
                           const std::string& file, const std::string& flags);

}  // namespace memspace::campaigning
