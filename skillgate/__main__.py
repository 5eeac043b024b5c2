from skillgate.cli.main import main

main()
