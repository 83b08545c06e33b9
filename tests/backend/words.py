import html
import re


def words_of(page):
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", page)).split())
