"""What an archive holds of each table. A test fails for a field that is listed nowhere here."""

from django.apps import apps

from annotations.services.database.project_tables import Table


def _table(name: str) -> Table:
    return apps.get_model("annotations", name)


def _listed(**tables: str) -> dict[Table, list[str]]:
    return {_table(name): fields.split() for name, fields in tables.items()}


# In the order of reading: each table after those that its rows cannot do without.
ARCHIVED = _listed(
    Project="name language language_fixed "
    "pointers write_resp write_cert detector propose_in_tagged "
    "retrain_after former_members",
    EncodingProfile="project learned corrections own_types",
    Entity="project label aliases description type date end_date qid own_id source declared "
    "conflicts notes relations latitude longitude listed qid_deleted not_in_wikidata merged_into "
    "withdrawn",
    Identifier="project entity scheme value spelling scope beside_qid",
    KeptApart="project first second username",
    Declaration="project entity path own_id in_register values",
    RegisterFile="project path sha256 content returned",
    Document="project path title format current date date_end year date_source date_fixed "
    "table_date language "
    "correspondents senders places header_names tagging tagging_fixed detected complete assignee",
    DocumentVersion="document number sha256 length created_at finished text blocks parts "
    "unannotated unsafe outdated content returned",
    Mention="project document start end surface key type origin vanished tag_start tag_end markup "
    "start_tag name_probability decision state status entity rejected revision",
    Batch="project kind user username note token created_at part_of",
    Decision="batch mention state status entity qid rejected comment shown agreed span author "
    "source previous undoes restores undone",
    Reply="question answer username text created_at seen",
    EntityChange="batch kind entity label before after target undoes restores undone",
    EntityChange_identifiers="entitychange identifier",
    Sample="project kind population census created_at",
    Opinion="sample first username state entity label first_answer second_answer ruling judge "
    "verdict",
    AuditPassage="sample document part parts content username read_at annotations wrong missing "
    "automatic wrong_automatic own repeats findings",
    ModelVersion="project kind number active reason metrics batch created_at",
    ExportedFile="project path sha256 converted source_sha256",
    Schema="project name content",
    FacsimileSettings="project pattern hosts",
    FacsimileImage="project path name media_type size content",
    Publication="project publisher editor email citation address document_pattern entry_pattern",
)
# Fields that are derived, or that hold for one server only. They start from their defaults.
AFRESH = _listed(
    Project="slug open_reconciliation created_at epoch revision followed_batch basis",
    Entity="candidates candidates_stale",
    Mention="suggested probability priority stale",
    ModelVersion="file",
)
LEFT_OUT = [
    _table(name)
    for names in (
        "Suggestion Tally SearchIndex SearchPassage SearchWord",  # Derived.
        "ModelFile",  # Archived as a member of the zip.
        "Job JobFile DeskAction",  # Work in progress.
        "Invitation Membership Sample_declined",  # About this server's accounts.
    )
    for name in names.split()
]
# Fields in which an entry of the register may be named by its row number, as "E12".
ENTITY_KEYS = _listed(
    Entity="relations",
    Document="correspondents senders places",
    Mention="rejected",
    Decision="rejected shown",
    Opinion="first_answer second_answer",
)
# Plain numbers that say how far something had got in a table: "up to this row".
ROW_NUMBERS = {(_table("ModelVersion"), "batch"): _table("Batch")}
