import gc
import os
from importlib import import_module

from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "delicate_web.settings")
application = get_wsgi_application()

# With the code loaded and set aside, a full garbage collection no longer holds up a key press.
import_module("delicate_web.urls")
gc.freeze()
