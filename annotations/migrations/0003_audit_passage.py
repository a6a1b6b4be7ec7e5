from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("contenttypes", "0002_remove_content_type_name"), ("annotations", "0002_group_index_with_names")]

    operations = [
        migrations.RenameModel("Reading", "AuditPassage"),
        migrations.AlterField(
            "auditpassage",
            "sample",
            models.ForeignKey("annotations.sample", models.CASCADE, related_name="passages"),
        ),
    ]
