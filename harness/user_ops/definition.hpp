// One op of a user's file: how it defines a case, and how it draws one.
#pragma once

#include "harness/cases/case.hpp"
#include "harness/user_ops/load.hpp"
#include "harness/user_ops/ops_file.hpp"
#include "harness/user_ops/schema.hpp"

namespace opdiff {

class UserOp {
 public:
  /// `timeout` replaces each case's own. Throws Invalid for a bad schema.
  UserOp(std::shared_ptr<OpsFile> file, std::int64_t number, std::optional<double> timeout, Cases cases);

  const Op& op() const { return schema_.op; }
  const OpDefinition& definition() const { return file_->ops()[number_]; }

  /// As DefineCase.
  void define(Case& test);
  /// Throws Invalid for arguments that the reference cannot take.
  void draw(Draw& draw);

 private:
  const OpsFile::Reply& shapes(Case& test, OpQuestion question, double seconds);
  void try_reference(OpQuestion question, double seconds, OpsFile::Reply& shapes);
  void state(const OpAnswer& answer, const OpQuestion& question, double seconds, Case& test);

  std::shared_ptr<OpsFile> file_;
  std::int64_t number_;
  std::optional<double> timeout_;
  Cases cases_;
  Schema schema_;
  std::mutex mutex_;
  std::map<std::pair<std::string, double>, OpsFile::Reply> known_;
};

}  // namespace opdiff
