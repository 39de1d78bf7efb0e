def test_the_example_in_the_docs_prints_what_it_says(run_example):
    run_example("facts.md")
