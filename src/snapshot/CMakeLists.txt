target_sources(spillway PRIVATE
  backfill.cpp
  intake.cpp
  page_ranges.cpp
  plan.cpp
  round.cpp
  schedule.cpp
  survey.cpp
  worker.cpp
)
