// A Python worker can be forked from a warm parent, which has imported PyTorch already: see python/opdiff/warm.py.
#pragma once

#include <string>
#include <vector>

namespace opdiff {

/// Has the parent that OPDIFF_WARM_PARENT names run a module's `main` with these arguments, and with this process's
/// descriptors. This process then passes SIGQUIT on, and ends as that one does. Returns only if there is no parent.
void stand_in_for(const std::string& module, const std::vector<std::string>& arguments);

}  // namespace opdiff
