from django.core.management.commands import makemessages


class Command(makemessages.Command):
    """Also collects the sentences of `inference`, which knows nothing of Django."""

    xgettext_options = [*makemessages.Command.xgettext_options, "--keyword=sentence"]
