from backend.config import urls
from backend.demo import pages

urlpatterns = [*pages.urlpatterns, *urls.urlpatterns]
handler403 = urls.handler403
