import pytest


@pytest.fixture
def hub(own_hub):
    return own_hub


@pytest.mark.parametrize("page", ["webhooks", "dify-coze", "import"])
def test_the_documented_example_runs(run_example, page):
    run_example(f"integrations/{page}.md")
