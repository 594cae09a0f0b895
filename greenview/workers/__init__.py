"""The two ways to run the stages: in this process, or on Celery workers."""
