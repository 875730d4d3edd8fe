! Times a module model's f(n, x, work, loss), which has n*n inputs, and its gradient on one thread and on two.
! The arguments are those of a kernel: small|large [check].
program main
  use enzyme, only: enzyme_autodiff, enzyme_const
  use omp_lib, only: omp_get_wtime, omp_set_num_threads
  use model, only: dp, f
  implicit none
  real(dp), parameter :: h = 1.0e-5_dp
  character(len=16) :: size_name
  real(dp), allocatable :: start(:), direction(:), x(:), dx(:), work(:), dwork(:)
  real(dp) :: primal_s(2), reverse_s(2), loss, dloss, above, slope, begun
  integer :: n, i, round, threads

  call get_command_argument(1, size_name)
  n = merge(500, 60, size_name == 'large')
  start = [(0.5_dp + 0.3_dp*sin(0.7_dp*i), i = 1, n*n)]
  direction = [(1 + cos(1.3_dp*i), i = 1, n*n)]
  allocate (work(n*n), dwork(n*n), dx(n*n), source=0.0_dp)
  x = start + h*direction
  call f(n, x, work, above)
  x = start - h*direction
  call f(n, x, work, loss)
  slope = (above - loss)/(2*h)

  primal_s = huge(h)
  reverse_s = huge(h)
  do round = 1, merge(1, 10, command_argument_count() > 1)
    do threads = 1, 2
      call omp_set_num_threads(threads)
      x = start
      begun = omp_get_wtime()
      call f(n, x, work, loss)
      primal_s(threads) = min(primal_s(threads), omp_get_wtime() - begun)
      x = start; dx = 0; dwork = 0; dloss = 1
      begun = omp_get_wtime()
      call enzyme_autodiff(f, enzyme_const, n, x, dx, work, dwork, loss, dloss)
      reverse_s(threads) = min(reverse_s(threads), omp_get_wtime() - begun)
      if (.not. (abs(dot_product(dx, direction) - slope) < 1.0e-6_dp*abs(slope))) error stop 'the gradient is wrong'
    end do
  end do
  if (command_argument_count() > 1) then
    print '(a)', 'PASS'
  else
    print '(4(a,es11.5))', 'primal_1_s=', primal_s(1), ' primal_2_s=', primal_s(2), ' reverse_1_s=', reverse_s(1), &
      ' reverse_2_s=', reverse_s(2)
  end if
end program main
