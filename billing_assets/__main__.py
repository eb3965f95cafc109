from billing_assets.cli.main import main

main()
