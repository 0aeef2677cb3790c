from fp.cli.main import main

main()
