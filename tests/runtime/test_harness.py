from django.core.cache import cache
from django.db import connection


def test_the_test_database_is_postgresql_with_pgvector(db):
    with connection.cursor() as cursor:
        cursor.execute("SELECT '[3,4]'::halfvec <-> '[0,0]'::halfvec")
        assert cursor.fetchone() == (5.0,)


def test_the_cache_is_a_running_redis(servers):
    cache.set("greeting", "hello")
    assert cache.get("greeting") == "hello"


def test_a_browser_gets_static_files_from_the_hub(hub, page):
    assert page.goto(f"{hub.url}/static/django_htmx/django-htmx.js").status == 200
