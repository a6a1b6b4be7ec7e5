import django.core.validators
import django.db.models.deletion
from django.db import migrations, models

# Each database's full-text engine: how it is tied to the passages, and how untied.
ENGINES = {
    "sqlite": (
        [
            """CREATE VIRTUAL TABLE annotations_fulltext USING fts5(
                project_id, words, content='annotations_searchpassage', content_rowid='id',
                tokenize='ascii', columnsize=0)""",
            """CREATE TRIGGER annotations_fulltext_add AFTER INSERT ON annotations_searchpassage
            BEGIN
                INSERT INTO annotations_fulltext (rowid, project_id, words)
                VALUES (new.id, new.project_id, new.words);
            END""",
            """CREATE TRIGGER annotations_fulltext_drop AFTER DELETE ON annotations_searchpassage
            BEGIN
                INSERT INTO annotations_fulltext (annotations_fulltext, rowid, project_id, words)
                VALUES ('delete', old.id, old.project_id, old.words);
            END""",
        ],
        [
            "DROP TRIGGER annotations_fulltext_add",
            "DROP TRIGGER annotations_fulltext_drop",
            "DROP TABLE annotations_fulltext",
        ],
    ),
    "postgresql": (
        [
            """ALTER TABLE annotations_searchpassage ADD COLUMN lexemes tsvector
            GENERATED ALWAYS AS (to_tsvector('simple', words)) STORED""",
            # Rows stay whole and uncompressed in their pages, where a search reads them.
            "ALTER TABLE annotations_searchpassage SET (toast_tuple_target = 8160)",
            "CREATE INDEX annotations_fulltext ON annotations_searchpassage USING gin (lexemes)",
        ],
        ["ALTER TABLE annotations_searchpassage DROP COLUMN lexemes"],
    ),
}


def tie_engine(apps, schema_editor):
    for statement in ENGINES[schema_editor.connection.vendor][0]:
        schema_editor.execute(statement)


def untie_engine(apps, schema_editor):
    for statement in ENGINES[schema_editor.connection.vendor][1]:
        schema_editor.execute(statement)


class Migration(migrations.Migration):
    dependencies = [
        ("annotations", "0011_table_date"),
    ]

    operations = [
        migrations.CreateModel(
            name="FacsimileSettings",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "pattern",
                    models.CharField(
                        blank=True,
                        help_text="For a file name that is no address, as in https://iiif.example.org/{name}/info.json",
                        max_length=1000,
                        validators=[
                            django.core.validators.RegexValidator(
                                "(?i)^https?://[^\\s/{}|@]+(/[^\\s|]*)?\\Z",
                                "Begin with https:// or http://.",
                            )
                        ],
                        verbose_name="address of an image",
                    ),
                ),
                ("hosts", models.JSONField(blank=True, default=list)),
                (
                    "project",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="annotations.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Publication",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("publisher", models.CharField(blank=True, max_length=300)),
                (
                    "editor",
                    models.CharField(blank=True, max_length=300, verbose_name="contact person"),
                ),
                (
                    "email",
                    models.EmailField(blank=True, max_length=254, verbose_name="contact address"),
                ),
                (
                    "citation",
                    models.CharField(
                        blank=True, max_length=1000, verbose_name="how to cite the edition"
                    ),
                ),
                (
                    "address",
                    models.CharField(
                        blank=True,
                        help_text="A folder on your website: https://example.org/data/",
                        max_length=1000,
                        validators=[
                            django.core.validators.RegexValidator(
                                "(?i)^https?://[^\\s/{}|@]+(/[^\\s|]*)?\\Z",
                                "Begin with https:// or http://.",
                            )
                        ],
                        verbose_name="where these files will lie",
                    ),
                ),
                (
                    "document_pattern",
                    models.CharField(
                        blank=True,
                        help_text="{name} is its file's name without the ending, and {path} its whole path: https://example.org/letters/{name}",
                        max_length=1000,
                        validators=[
                            django.core.validators.RegexValidator(
                                "(?i)^https?://[^\\s/{}|@]+(/[^\\s|]*)?\\Z",
                                "Begin with https:// or http://.",
                            )
                        ],
                        verbose_name="address of a document",
                    ),
                ),
                (
                    "entry_pattern",
                    models.CharField(
                        blank=True,
                        help_text="{id} is its id in the register: https://example.org/register/{id}",
                        max_length=1000,
                        validators=[
                            django.core.validators.RegexValidator(
                                "(?i)^https?://[^\\s/{}|@]+(/[^\\s|]*)?\\Z",
                                "Begin with https:// or http://.",
                            )
                        ],
                        verbose_name="address of an entry",
                    ),
                ),
                (
                    "project",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="annotations.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SearchIndex",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("version", models.BigIntegerField(default=0)),
                (
                    "project",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="annotations.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SearchPassage",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("version", models.BigIntegerField()),
                ("words", models.TextField()),
                ("bounds", models.BinaryField()),
                (
                    "document",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="annotations.document",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="annotations.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="FacsimileImage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("path", models.CharField(max_length=1000)),
                ("name", models.CharField(max_length=1000)),
                ("media_type", models.CharField(max_length=20)),
                ("size", models.PositiveIntegerField()),
                ("content", models.BinaryField()),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="images",
                        to="annotations.project",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["project", "name"], name="annotations_project_af7e17_idx")
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("project", "path"), name="one_image")
                ],
            },
        ),
        migrations.CreateModel(
            name="SearchWord",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("word", models.TextField()),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="annotations.project",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("project", "word"), name="one_search_word")
                ],
            },
        ),
        migrations.RunPython(tie_engine, untie_engine),
    ]
