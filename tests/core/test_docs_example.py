def test_the_example_on_the_api_page_runs(run_example):
    run_example("api.md")
