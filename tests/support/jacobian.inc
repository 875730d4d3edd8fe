! As jacobian_at.inc, at a point with no special features.
module start
  use kernel, only: dp, n
  integer, private :: i
  real(dp), parameter :: point(n) = [(0.9_dp + 0.6_dp*sin(2.1_dp*i), i = 1, n)]
end module

include 'jacobian_at.inc'
