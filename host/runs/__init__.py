"""What all engines share: experiments, jobs, the stage loop, targets and saved runs."""
