from wildsift.cli import main

main()
