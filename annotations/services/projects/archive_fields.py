"""What an archive holds of each table. A test fails for a field that is listed nowhere here."""

from annotations import models
from annotations.services.database.project_tables import Table

# In the order of reading. The register comes early, since other rows name its entries.
ARCHIVED: dict[Table, str] = {
    models.Project: "name language pointers write_resp write_cert detector propose_in_tagged "
    "retrain_after former_members",
    models.Entity: "project label aliases description type date end_date qid listed qid_deleted "
    "not_in_wikidata merged_into",
    models.Identifier: "project entity scheme value scope name",
    models.Document: "project path title format current date date_end year date_source date_fixed "
    "correspondents detected complete assignee",
    models.DocumentVersion: "document number sha256 length created_at finished text blocks content",
    models.Mention: "project document start end surface key type origin vanished tag_start tag_end "
    "markup decision state status entity rejected revision",
    models.Batch: "project kind user username note token created_at",
    models.Decision: "batch mention state status entity qid rejected comment shown agreed span "
    "previous undoes",
    models.EntityChange: "batch kind entity label before after target undoes",
    models.EntityChange.identifiers.through: "entitychange identifier",
    models.Sample: "project kind population census created_at",
    models.Opinion: "sample first username state entity label first_answer second_answer ruling "
    "judge",
    models.AuditPassage: "sample document part parts username read_at annotations wrong missing "
    "automatic wrong_automatic own repeats findings",
    models.ModelVersion: "project kind number active reason metrics batch created_at",
    models.ExportedFile: "project path sha256 converted",
    models.Schema: "project name content",
}
# Fields that are derived, or that hold for one server only. They start from their defaults.
AFRESH: dict[Table, str] = {
    models.Project: "slug open_reconciliation created_at epoch revision followed_batch basis",
    models.Entity: "candidates candidates_stale",
    models.Mention: "suggested probability priority stale",
    models.ModelVersion: "file",
}
# Derived data, work in progress, and what only means something beside this server's accounts.
LEFT_OUT: tuple[Table, ...] = (
    *(models.Suggestion, models.Tally),
    *(models.Job, models.JobFile),
    *(models.Invitation, models.Membership),
)
# Fields in which a register entry without a QID is named by its row number.
ENTITY_KEYS = ("rejected", "shown", "correspondents", "first_answer", "second_answer")
# Plain numbers that say how far something had got in a table: "up to this row".
ROW_NUMBERS: dict[tuple[Table, str], Table] = {(models.ModelVersion, "batch"): models.Batch}
