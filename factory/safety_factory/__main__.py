from safety_factory.cli import main

main()
