! Every call through its Fortran symbol, with the sentinels, array sections and a module's allocatable as buffers.
! The tangent must equal a central difference, and the gradient must be its transpose.
! ranks: 2 4
! routes: plugin-O0 plugin-O2 lto-O2
module mpi
  include 'mpif.h'
end module

module cases
  use mpi
  implicit none
  integer, parameter :: n = 64, kinds = 23, world = mpi_comm_world, dbl = mpi_double_precision, root = 1
  integer :: rank, ranks, left, right, working_type
  real(8), allocatable :: halo(:)
contains
  subroutine stir(x)
    real(8) :: x(n)
    x = x*(0.5d0 + 0.25d0*cshift(x, 7)) + 0.1d0
  end subroutine

  ! The first two messages share their envelope.
  subroutine post(x, requests)
    real(8) :: x(8, 8)
    integer :: requests(6), k, e
    do k = 1, 3
      call mpi_irecv(x(1, 4 + k), 8, dbl, mpi_any_source, k/3, world, requests(k), e)
      call mpi_isend(x(1, k), 4 + k, dbl, right, k/3, world, requests(3 + k), e)
    end do
  end subroutine

  subroutine combine(from, to, operation)
    real(8) :: from(*), to(*)
    integer :: operation, e
    call mpi_allreduce(from, to, 3, working_type, operation, world, e)
  end subroutine

  subroutine f(which, x)
    integer :: which
    real(8) :: x(n), total, pair(2), best(2)
    complex(8) :: z(2)
    integer :: e, k, done, requests(6), indices(6), status(mpi_status_size), statuses(mpi_status_size, 6)
    integer :: counts(0:ranks - 1), starts(0:ranks - 1), pairs(0:ranks - 1), row
    logical :: flag
    counts = [(mod(k + 2, 4), k=0, ranks - 1)]
    starts = [(20 - 5*k, k=0, ranks - 1)]
    pairs = [(mod(k + rank, 3), k=0, ranks - 1)]
    e = 1
    call stir(x)
    select case (which)
    case (1)
      if (rank == 0) call mpi_send(x(1:16:4), 4, dbl, 1, 3, world, e)
      if (rank == 1) call mpi_recv(x(2:20:2), 10, dbl, mpi_any_source, mpi_any_tag, world, mpi_status_ignore, e)
      call mpi_barrier(world, e)
    case (2)
      call mpi_sendrecv(x, 8, dbl, right, 2, halo, 8, dbl, left, mpi_any_tag, world, status, e)
      x(9:16) = x(9:16)*halo*status(mpi_tag)
    case (3)
      call mpi_type_vector(8, 1, 8, dbl, row, e)
      call mpi_type_commit(row, e)
      call mpi_sendrecv_replace(x(2), 1, row, right, 1, left, 1, world, mpi_status_ignore, e)
      call mpi_type_free(row, e)
    case (4)
      call post(x, requests)
      do k = 6, 1, -1
        call mpi_wait(requests(k), mpi_status_ignore, e)
      end do
    case (5)
      call post(x, requests)
      call mpi_waitall(6, requests, mpi_statuses_ignore, e)
    case (6)
      call post(x, requests)
      do
        call mpi_waitany(6, requests, k, status, e)
        if (k < 1) exit  ! MPICH 4.0 adds one to mpi_undefined too.
        if (k <= 3) x(25 + 8*k) = k*x(25 + 8*k)**2
      end do
    case (7)
      call post(x, requests)
      do
        call mpi_waitsome(6, requests, done, indices, statuses, e)
        if (done == mpi_undefined) exit
        x(indices(:done) + 57) = x(indices(:done) + 57)*indices(:done)
      end do
    case (8)
      call post(x, requests)
      call mpi_test(requests(2), flag, status, e)
      call mpi_testany(6, requests, k, flag, status, e)
      call mpi_testsome(6, requests, done, indices, statuses, e)
      flag = .false.
      do while (.not. flag)
        call mpi_testall(6, requests, flag, statuses, e)
      end do
    case (9)
      call mpi_issend(x, 2 + rank, dbl, right, 6, world, requests(1), e)
      call mpi_iprobe(left, 6, world, flag, mpi_status_ignore, e)
      call mpi_probe(left, mpi_any_tag, world, status, e)
      call mpi_get_count(status, dbl, k, e)
      call mpi_recv(x(20), k, dbl, left, status(mpi_tag), world, status, e)
      call mpi_wait(requests(1), status, e)
    case (10)
      z = cmplx(x(1:2), x(3:4), 8)
      call mpi_bcast(z, 2, mpi_double_complex, root, world, e)
      x(5) = x(5)*abs(z(1) + z(2))
    case (11)
      total = 0
      call mpi_reduce(sum(x**2)/n, total, 1, dbl, mpi_sum, root, world, e)
      x(1) = x(1)*total
    case (12)
      call mpi_allreduce(mpi_in_place, x, 5, mpi_real8, mpi_max, world, e)
    case (13)
      call combine(x, x(4), mpi_min)
      call mpi_comm_size(world, k, e)
      call in_place(mpi_in_place, x(k))
    case (14)
      pair = [x(1), real(rank, 8)]
      call mpi_allreduce(pair, best, 1, mpi_2double_precision, mpi_maxloc, world, e)
      x(2 + int(best(2))) = best(1)
    case (15)
      call mpi_gather(x, 3, dbl, x(33), 3, dbl, root, world, e)
    case (16)
      if (rank == root) call mpi_gatherv(mpi_in_place, 0, dbl, x(33), counts, starts, dbl, root, world, e)
      if (rank /= root) call mpi_gatherv(x, counts(rank), dbl, total, counts, starts, dbl, root, world, e)
    case (17)
      call mpi_scatter(x, 3, dbl, x(33), 3, dbl, root, world, e)
    case (18)
      call mpi_scatterv(x, counts, starts, dbl, x(33), counts(rank), dbl, root, world, e)
    case (19)
      call mpi_allgather(mpi_in_place, 0, mpi_datatype_null, x, 3, dbl, world, e)
    case (20)
      call mpi_allgatherv(x, counts(rank), dbl, x(33), counts, starts, dbl, world, e)
    case (21)
      call mpi_alltoall(x, 3, dbl, x(33), 3, dbl, world, e)
    case (22)
      call mpi_alltoallv(x, pairs, starts, dbl, x(33), pairs, starts, dbl, world, e)
    case (23)
      call mpi_allreduce(rank, k, 1, mpi_integer, mpi_sum, world, e)
      call mpi_allreduce(x(1) > 0, flag, 1, mpi_logical, mpi_land, world, e)
      if (flag .and. mpi_wtime() >= 0) x(k) = x(k)**2
    end select
    if (e /= mpi_success) error stop 'no error code was set'
    call stir(x)
  end subroutine

  ! Recursion keeps it from being inlined, so that the sentinel is known only at run time.
  recursive subroutine in_place(from, to)
    integer :: from, e
    real(8) :: to(*)
    if (ranks < 0) call in_place(from, to(2))
    call mpi_allreduce(from, to, 3, dbl, mpi_sum, world, e)
  end subroutine
end module

program main
  use enzyme
  use cases
  implicit none
  real(8), parameter :: h = 1d-5
  real(8), dimension(n) :: start, direction, seed, x, y, up, down, tangent, gradient
  real(8) :: dots(2)
  integer :: which, i, e
  call mpi_init(e)
  call mpi_comm_rank(world, rank, e)
  call mpi_comm_size(world, ranks, e)
  left = modulo(rank - 1, ranks)
  right = modulo(rank + 1, ranks)
  working_type = dbl
  allocate (halo(8))
  start = [(0.1d0 + 0.8d0*mod((i + 71*rank)*0.6180339887d0, 1d0), i=1, n)]
  direction = [(cos(1.7d0*i + 2.9d0*rank), i=1, n)]
  seed = cshift(direction, 3) + 0.5d0
  do which = 1, kinds
    x = start; y = start; tangent = direction; gradient = seed
    up = start + h*direction; down = start - h*direction
    call enzyme_fwddiff(f, enzyme_const, which, x, tangent)
    call enzyme_autodiff(f, enzyme_const, which, y, gradient)
    call f(which, up)
    call f(which, down)
    dots = [dot_product(tangent, seed), dot_product(gradient, direction)]
    call mpi_allreduce(mpi_in_place, dots, 2, dbl, mpi_sum, world, e)
    call compare('the primal', x, (up + down)/2, 1d-7)
    call compare('the primal after reverse mode', y, x, 1d-12)
    call compare('the tangent', tangent, (up - down)/(2*h), 1d-7)
    call compare('the dot product', dots(1:1), dots(2:2), 1d-12)
  end do
  call mpi_finalize(e)
  if (rank == 0) print '(a)', 'PASS'
contains
  subroutine compare(what, got, want, tolerance)
    character(*), intent(in) :: what
    real(8), intent(in) :: got(:), want(:), tolerance
    if (all(abs(got - want) <= tolerance*(1 + abs(want)))) return
    print *, 'FAIL case', which, 'rank', rank, what, maxval(abs(got - want))
    error stop 1
  end subroutine
end program
