# The best model that --max-seconds can buy.
use_all_time: true
