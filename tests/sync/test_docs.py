def test_the_example_on_the_devices_page_runs(run_example):
    run_example("devices.md")
